"""What the routes of a hosted study share: who is asking, where they stand, and storing what they did."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fastapi import Request

from firststrike.changes import enrollment
from firststrike.changes.enrollment import Who
from firststrike.changes.parsers.pool import Pool
from firststrike.changes.sitting import Sitting
from firststrike.errors import BadInput, Conflict
from firststrike.model.calls.replies import Json
from firststrike.model.events.batch import check_batch
from firststrike.model.settings.texts import Name
from firststrike.reports.words.candidates import in_plain_words
from firststrike.store.database import Connection
from firststrike.store.rows import event_log, studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http.posting import let_in, record
from firststrike.web.services import Services


class Visitor(Who):
    """Who a request is from. Only a preview has a `session`."""

    session: Name | None = None


def parsers_of(server: Services, study: StoredStudy) -> Mapping[str, Pool]:
    """Raises `Conflict` unless it can be hosted. A participant may read why, so no condition is named."""
    design, parsers = study.settings.design, server.parsers.of(study)
    if not (design and study.settings.tasks and all(name in parsers for name in design.conditions)):
        raise Conflict(
            "not_hosted", "This study is not ready to be taken here. Its Design page says what is missing."
        )
    return parsers


def sitting_of(connection: Connection, server: Services, slug: str, who: Visitor) -> Sitting:
    """As things stand now. Raises `NotFound` unless they are enrolled, and `Conflict` unless the study is hosted."""
    study = studies.get(connection, slug)
    parsers_of(server, study)
    plan = enrollment.plan_of(connection, study, who.participant, who.session)
    if plan is None:
        raise enrollment.not_enrolled(who.participant)
    return Sitting(study, plan, server.cache.trails(connection, study), who.session)


def stored(connection: Connection, study: StoredStudy, ids: Sequence[str]) -> list[Json]:
    """The events that have these ids, in that order."""
    events = event_log.find(connection, study, ids)
    return [json.loads(events[name].body) for name in ids if name in events]


def shown(interaction: Json, study: StoredStudy, descriptions: Mapping[str, str]) -> list[Json]:
    """The candidates that its participant is offered."""
    first = interaction.get("candidates", [])[: study.settings.top_n]
    return [in_plain_words(candidate, descriptions) for candidate in first]


async def store(request: Request, events: list[Any]) -> None:
    """Returns once they are on disk. Raises `BadInput` if one is rejected, unless another tab was first with it."""
    _, _, receipt = await record(request, await let_in(request), partial(check_batch, events), 0)
    for problem in receipt.rejected.values():
        if problem.code != "id_conflict":
            raise BadInput(problem.code, problem.message)
