"""What the routes of a hosted study share: who is asking, where they stand, and storing what they did."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import Request

from firststrike.changes import enrollment
from firststrike.changes.enrollment import Who
from firststrike.changes.replay import HISTORY_KEPT
from firststrike.changes.sitting import Sitting
from firststrike.errors import BadInput, Conflict
from firststrike.model.calls.replies import Json
from firststrike.model.events.batch import check_batch
from firststrike.model.settings.texts import Name
from firststrike.reports.words.candidates import in_plain_words
from firststrike.store.database import Connection
from firststrike.store.rows import annotations, event_log, studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http.posting import let_in, record
from firststrike.web.services import Services, services


class Visitor(Who):
    """Who a request is from. Only a preview has a `session`."""

    session: Name | None = None


def check_is_hosted(server: Services, study: StoredStudy) -> None:
    """Raises `Conflict` unless it can be hosted. A participant may read why, so no condition is named."""
    if not server.parsers.can_host(study):
        raise Conflict(
            "not_hosted", "This study is not ready to be taken here. Its Design page says what is missing."
        )


@dataclass(frozen=True)
class Visit:
    """A participant as things stand now. `earlier` are their last attempts at the task in hand."""

    sitting: Sitting
    earlier: list[Json]
    descriptions: Mapping[str, str]

    def offered_in(self, interaction: Json) -> list[Json]:
        """The candidates that they are shown."""
        first = interaction.get("candidates", [])[: self.sitting.study.settings.top_n]
        return [in_plain_words(candidate, self.descriptions) for candidate in first]


async def visit_of(request: Request, who: Visitor, *, task: str | None = None) -> Visit:
    """By default, of the task that they are at. Raises `NotFound` unless they are enrolled."""
    server, admitted = services(request), await let_in(request)
    visit = await server.read_ahead(_visit, server, admitted.slug, who, task)
    if visit.sitting.study.ingest_key != admitted.ingest_key:
        # The key that let them in has been replaced.
        server.writer.last_seen.pop(admitted.slug, None)
        await let_in(request)
    return visit


def _visit(connection: Connection, server: Services, slug: str, who: Visitor, task: str | None) -> Visit:
    study = studies.get(connection, slug)
    check_is_hosted(server, study)
    plan = enrollment.plan_of(connection, study, who.participant, who.session)
    sitting = Sitting(study, plan, server.cache.trails(connection, study), who.session)
    stop = sitting.current
    ids = sitting.attempts(task or (stop.name if stop and stop.kind == "task" else ""))[-HISTORY_KEPT:]
    events = event_log.find(connection, study, ids)
    earlier = [json.loads(events[name].body) for name in ids if name in events]
    return Visit(sitting, earlier, annotations.descriptions(connection, study) if task or earlier else {})


async def store(request: Request, events: list[Any]) -> None:
    """Returns once they are on disk. Raises `BadInput` if one is rejected, unless another tab was first with it."""
    _, _, receipt = await record(request, await let_in(request), partial(check_batch, events), 0)
    for problem in receipt.rejected.values():
        if problem.code != "id_conflict":
            raise BadInput(problem.code, problem.message)
