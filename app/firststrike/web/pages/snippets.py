"""Working code for posting to a study, with its own URL and key."""

import json
import shlex

from firststrike.web.api.events import EXAMPLE
from firststrike.web.pages.page import Page


def curl_snippet(page: Page) -> str:
    study = page.view.study
    event = EXAMPLE | {"speed_rating": study.settings.speed_scale}
    fields = ",\n       ".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in event.items())
    url = shlex.quote(f"{page.server_url}/api/v1/studies/{study.slug}/events")
    return f"curl {url} \\\n  -H 'Authorization: Bearer {study.ingest_key}' \\\n  -d '{{{fields}}}'"


def _arguments(page: Page) -> str:
    return ", ".join(map(json.dumps, (page.server_url, page.view.study.slug, page.view.study.ingest_key)))


def python_snippet(page: Page) -> str:
    return f"""from firststrike.client import Client

client = Client({_arguments(page)})
person = client.bind(participant="p03", condition="indexed")
with person.parse("what do the specks look like") as attempt:
    attempt.candidates = ["describe-bits", "describe-colour"]  # your parser, best first
attempt.accept("describe-bits")  # or reject(), or give_up()"""


def javascript_snippet(page: Page) -> str:
    return f"""import {{ Client }} from {json.dumps(f"{page.server_url}/static/client/firststrike.mjs")};

const client = new Client({_arguments(page)});
const person = client.bind({{ participant: "p03", condition: "indexed" }});
const attempt = person.start("what do the specks look like"); // on submit
attempt.shown(["describe-bits", "describe-colour"]); // once the results are in the page
attempt.accept("describe-bits"); // or reject(), or giveUp()"""
