"""Working code for posting to a study, with its own URL and key."""

import json
import shlex

from firststrike.events.schema import EXAMPLE, TRIAL_PARTICIPANT
from firststrike.web.pages.page import Page
from firststrike.web.rendering import public_url


def curl_snippet(page: Page) -> str:
    """Posts one event from a shell."""
    study = page.study
    event = EXAMPLE | {"speed_rating": study.settings.speed_scale}
    fields = ",\n       ".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in event.items())
    url = shlex.quote(f"{public_url(page.request)}/api/v1/studies/{study.slug}/events")
    return f"curl {url} \\\n  -H 'Authorization: Bearer {study.ingest_key}' \\\n  -d '{{{fields}}}'"


def _arguments(page: Page) -> str:
    return ", ".join(map(json.dumps, (public_url(page.request), page.study.slug, page.study.ingest_key)))


def python_snippet(page: Page) -> str:
    """Logs one attempt through the Python client."""
    return f"""from firststrike.client import Client

client = Client({_arguments(page)})
person = client.bind(participant="{TRIAL_PARTICIPANT}", condition="indexed")
with person.parse("what do the specks look like") as attempt:
    attempt.candidates = ["describe-bits", "describe-colour"]  # your parser, best first
attempt.accept("describe-bits")  # or reject(), or give_up()"""


def javascript_snippet(page: Page) -> str:
    """Logs one attempt through the browser client."""
    module = json.dumps(f"{public_url(page.request)}/static/client/firststrike.mjs")
    return f"""// The client loads on the side, so your app runs even while this server is down.
let person;
import({module})
  .then(({{ Client }}) => {{
    const client = new Client({_arguments(page)});
    person = client.bind({{ participant: "{TRIAL_PARTICIPANT}", condition: "indexed" }});
    onSubmit("what do the specks look like"); // a trial: take this line out
  }})
  .catch(console.warn);

function onSubmit(text) {{
  const attempt = person?.start(text);
  attempt?.shown(["describe-bits", "describe-colour"]); // once the results are in the page
  attempt?.accept("describe-bits"); // or reject(), or giveUp()
}}"""


def enrollment_snippet(page: Page) -> str:
    """Walks through one participant's plan in the browser client."""
    module = json.dumps(f"{public_url(page.request)}/static/client/firststrike-study.mjs")
    return f"""import {{ Client }} from {module};

const client = new Client({_arguments(page)});
const enrollment = await client.enroll("{TRIAL_PARTICIPANT}");
for (const step of enrollment.steps) {{
  for (const task of step.tasks) {{
    console.log(step.condition, task.goal); // show the goal in your app
    const person = task.start(); // log each attempt through it, as above
  }}
  // await step.ask(element, "sus");
}}
const completionLink = await enrollment.finish();"""


def opentelemetry_snippet(page: Page) -> str:
    """Points an exporter at the study."""
    url = shlex.quote(f"{public_url(page.request)}/api/v1/studies/{page.study.slug}/otlp")
    return (
        f"export OTEL_EXPORTER_OTLP_ENDPOINT={url}\n"
        f"export OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20{page.study.ingest_key}"
    )
