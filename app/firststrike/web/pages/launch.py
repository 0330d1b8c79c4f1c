"""The top of the Design page: the link for participants, and what to see to before it is shared."""

import shlex
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import urlsplit

from firststrike.reports.words.design_doubts import Gap, before_launch
from firststrike.web.http.origins import as_reached, is_loopback
from firststrike.web.pages.page import Page


class Launch(NamedTuple):
    """`link` is None until the study can be taken. `command` serves the conditions that are `unserved`."""

    link: str | None
    is_loopback: bool
    unserved: list[str]
    command: str
    gaps: list[Gap]


def launch_of(page: Page, served: Collection[str]) -> Launch:
    """With the server's address as the reader reached it. `served` are the conditions that have a parser."""
    request, study, settings = page.request, page.study, page.study.settings
    address = as_reached(request)
    link = f"{address}/take/{study.slug}?key={study.ingest_key}"
    conditions = settings.design.conditions if settings.design else []
    unserved = [name for name in conditions if name not in served]
    options = (f"--parser {shlex.quote(f'{name}=parsers.py:function')}" for name in conditions)
    return Launch(
        link=link if page.server.parsers.can_host(study) else None,
        is_loopback=is_loopback(urlsplit(address).hostname or ""),
        unserved=unserved,
        command=f"firststrike serve {' '.join(options)}",
        gaps=list(before_launch(settings)),
    )
