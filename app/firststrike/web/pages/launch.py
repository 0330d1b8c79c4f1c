"""The top of the Design page: the link for participants, and what to see to before it is shared."""

import re
import shlex
from collections.abc import Collection
from typing import NamedTuple

from firststrike.reports.words.design_doubts import Gap, before_launch
from firststrike.web.http.origins import is_loopback, root, scheme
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
    host = request.headers.get("x-forwarded-host") or request.headers.get("host", "localhost")
    link = f"{scheme(request)}://{host}{root(request)}/take/{study.slug}?key={study.ingest_key}"
    conditions = settings.design.conditions if settings.design else []
    unserved = [name for name in conditions if name not in served]
    options = (f"--parser {shlex.quote(f'{name}=parsers.py:function')}" for name in conditions)
    return Launch(
        link=link if conditions and settings.tasks and not unserved else None,
        is_loopback=is_loopback(re.sub(r":\d+$", "", host).strip("[]")),
        unserved=unserved,
        command=f"firststrike serve {' '.join(options)}",
        gaps=list(before_launch(settings)),
    )
