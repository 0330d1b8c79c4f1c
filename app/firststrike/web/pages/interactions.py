"""The list of interactions, and each negotiation's transcript."""

import math
from typing import Annotated

import fastapi
import polars as pl
from fastapi import APIRouter, Response

from firststrike.errors import NotFound
from firststrike.reports.search import PAGE_SIZE, SORTS, Search
from firststrike.web.access import Role, open_to
from firststrike.web.pages.page import StudyPage
from firststrike.web.pages.trees import drawn

router = APIRouter(prefix="/studies/{study}")
_ATTEMPTS_SHOWN = 200


@router.get("/interactions")
@open_to(Role.viewer)
def interactions_page(page: StudyPage, search: Annotated[Search, fastapi.Query()]) -> Response:
    found, total = search.run(page.view)
    return page.respond(
        "interactions.html",
        "interactions",
        search=search,
        sorts={key: label for key, (label, _) in SORTS.items()},
        chips=[(words, pair) for _, words, pair in search.tests(page.view) if pair],
        rows=found.with_columns(top=pl.col("candidates").list.first()).drop("candidates").to_dicts(),
        total=total,
        pages=max(1, math.ceil(total / PAGE_SIZE)),
    )


@router.get("/negotiations/{seq}")
@open_to(Role.viewer)
def transcript_page(page: StudyPage, seq: Annotated[int, fastapi.Path(ge=0, lt=2**63)]) -> Response:
    """`seq` is any attempt's place in the log, which never changes."""
    everything = page.view.loaded.judged(page.view.oracle, page.view.top_n)
    rows = (everything["seq"] == seq).arg_true()
    if rows.is_empty():
        raise NotFound("no_such_interaction", f"This study has no interaction number {seq}.")
    chosen = everything.row(rows[0], named=True)
    if chosen["result"] is not None:
        rows = (everything["piece"] == chosen["piece"]).arg_true()
    # A runaway negotiation may have thousands of attempts; show those around the one asked for.
    start = min(max(0, chosen["attempt"] - _ATTEMPTS_SHOWN // 2), max(0, len(rows) - _ATTEMPTS_SHOWN))
    attempts = everything[rows.slice(start, _ATTEMPTS_SHOWN)].to_dicts()
    events = page.view.events([attempt["seq"] for attempt in attempts])
    own = everything.select("seq", "participant", "opens", "piece")
    own = own.filter(pl.col("opens") & (pl.col("participant") == (chosen["participant"] or "")))
    return page.respond(
        "transcript.html",
        "interactions",
        chosen=chosen,
        drawn=drawn,
        tags=lambda name: page.view.tags.filter(id=name)["tag"].to_list(),
        known_tags=page.view.tags["tag"].unique().sort().head(100).to_list(),
        attempts=[(attempt, events[attempt["seq"]]) for attempt in attempts if attempt["seq"] in events],
        earlier=own.filter(pl.col("piece") < chosen["piece"])["seq"].last(),
        later=own.filter(pl.col("piece") > chosen["piece"])["seq"].first(),
    )
