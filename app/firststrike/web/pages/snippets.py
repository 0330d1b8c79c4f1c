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
