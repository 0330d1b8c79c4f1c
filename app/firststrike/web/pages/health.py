"""Is the data arriving as it should?"""

import json

import polars as pl
from fastapi import APIRouter, Response
from polars import col

from firststrike.evaluation.outcomes import UNRANKED_ACCEPT
from firststrike.store import problems
from firststrike.web.access import Role, open_to
from firststrike.web.pages.page import StudyPage
from firststrike.web.rendering import download

router = APIRouter(prefix="/studies/{study}")
CASES_SHOWN = 25
PARTICIPANTS_SHOWN = 200


@router.get("/health")
@open_to(Role.viewer)
def health_page(page: StudyPage) -> Response:
    study, log = page.view.study, page.view.log
    with page.view.database.read() as connection:
        totals = problems.totals(connection, study)
        rejected = problems.recent(connection, study, "rejected", CASES_SHOWN)
        warnings = problems.recent(connection, study, "warning")
    feedback = log.feedback.join(log.interactions.select("participant", target="seq"), on="target")
    participants = (
        pl.concat(
            frame.select("participant", "time", interactions=frame is log.interactions)
            for frame in (log.interactions, feedback, log.ratings)
        )
        .drop_nulls("participant")
        .group_by("participant")
        .agg(col("interactions").sum(), first=col("time").min(), last=col("time").max())
        .sort("last", "participant", descending=True)
    )
    return page.respond(
        "health.html",
        "health",
        totals=totals,
        total=lambda wanted: sum(count for (kind, _), count in totals.items() if kind == wanted),
        rejected=rejected,
        warnings=list({(case.code, case.field): case for case in reversed(warnings)}.values())[-CASES_SHOWN:],
        orphans=log.orphans.tail(CASES_SHOWN).reverse().to_dicts(),
        orphan_count=len(log.orphans),
        unknown_ranks=log.interactions.select(UNRANKED_ACCEPT.sum()).item(),
        silent=log.interactions["silent"].sum(),
        participants=participants.head(PARTICIPANTS_SHOWN).to_dicts(),
        participant_count=len(participants),
        cases_kept=problems.CASES_KEPT,
    )


@router.get("/health/rejected.jsonl")
@open_to(Role.viewer)
def rejected_events(page: StudyPage) -> Response:
    with page.view.database.read() as connection:
        cases = problems.recent(connection, page.view.study, "rejected")
    lines = (f"{json.dumps(case._asdict(), ensure_ascii=False)}\n".encode() for case in reversed(cases))
    return download(lines, f"{page.view.study.slug}-rejected.jsonl", "application/x-ndjson")
