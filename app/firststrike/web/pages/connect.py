"""How to instrument an app for one study: working code, with the study's own URL and key."""

import json
import shlex
from string import Template

from fastapi import APIRouter, Response

from firststrike.model.events.schema import EXAMPLE, TRIAL_PARTICIPANT
from firststrike.web.http.origins import as_reached
from firststrike.web.pages.page import Page, StudyPage

router = APIRouter()
_SNIPPETS = {
    "python": """from firststrike.client import Client

client = Client($arguments)
person = client.bind(participant="$trial", condition="indexed")
with person.parse("what do the specks look like") as attempt:
    attempt.candidates = ["describe-bits", "describe-colour"]  # your parser, best first
attempt.accept("describe-bits")  # or reject(), or give_up()""",
    "javascript": """// The client loads on the side, so your app runs even while this server is down.
let person;
import($client_module)
  .then(({ Client }) => {
    const client = new Client($arguments);
    person = client.bind({ participant: "$trial", condition: "indexed" });
    onSubmit("what do the specks look like"); // a trial: take this line out
  })
  .catch(console.warn);

function onSubmit(text) {
  const attempt = person?.start(text);
  attempt?.shown(["describe-bits", "describe-colour"]); // once the results are in the page
  attempt?.accept("describe-bits"); // or reject(), or giveUp()
}""",
    "enrollment": """import { Client } from $study_module;

const client = new Client($arguments);
const enrollment = await client.enroll("$trial");
for (const step of enrollment.steps) {
  for (const task of step.tasks) {
    console.log(step.condition, task.goal); // show the goal in your app
    const person = task.start(); // log each attempt through it, as above
  }
  // await step.ask(element, "sus");
}
const completionLink = await enrollment.finish();""",
    "opentelemetry": """export OTEL_EXPORTER_OTLP_ENDPOINT=$otlp_url
export OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20$key""",
    "curl": "curl $events_url \\\n  -H 'Authorization: Bearer $key' \\\n  -d '{$fields}'",
}


@router.get("/studies/{study}/connect")
def connect_page(page: StudyPage) -> Response:
    """A snippet for each client."""
    return page.respond("connect.html", tab="connect", snippets=snippets(page))


def snippets(page: Page) -> dict[str, str]:
    """With the server's address as the reader reached it, quoted for each language."""
    request, study = page.request, page.study
    server = as_reached(request)
    event = EXAMPLE | {"speed_rating": study.settings.speed_scale}
    fields = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in event.items())
    values = {
        "arguments": ", ".join(map(json.dumps, (server, study.slug, study.ingest_key))),
        "client_module": json.dumps(f"{server}/static/client/firststrike.mjs"),
        "study_module": json.dumps(f"{server}/static/client/firststrike-study.mjs"),
        "events_url": shlex.quote(f"{server}/api/v1/studies/{study.slug}/events"),
        "otlp_url": shlex.quote(f"{server}/api/v1/studies/{study.slug}/otlp"),
        "fields": ",\n       ".join(fields),
        "key": study.ingest_key,
        "trial": TRIAL_PARTICIPANT,
    }
    return {name: Template(code).substitute(values) for name, code in _SNIPPETS.items()}
