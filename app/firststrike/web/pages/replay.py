"""Replayed runs beside the live parser."""

import polars as pl
from fastapi import APIRouter, Response

from firststrike.reports.replays import NO_PATH_LENGTH, REPLAY_MEASURES, Replay, every_replay
from firststrike.store import runs
from firststrike.web.access import Role, open_to
from firststrike.web.bodies import Form
from firststrike.web.charts.canvas import Section
from firststrike.web.charts.chart import Chart, Point
from firststrike.web.charts.listing import Listing
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.rendering import redirect

router = APIRouter(prefix="/studies/{study}")
_DRAWN = ("accuracy", "perfect_recall", "top_n_recall", "coverage")


@router.get("/replay")
@open_to(Role.viewer)
def replay_page(page: StudyPage, run: str = "") -> Response:
    replays = every_replay(page.view)
    chosen = next((replay for replay in replays if replay.run.name == run), replays[-1] if replays else None)
    sections = []
    if chosen:
        changes = [_changes(page, chosen, change) for change in ("fixed", "broken")]
        sections = [Section("", [_side_by_side(page, chosen, replays)]), Section("", listings=changes)]
    return page.respond(
        "replay.html",
        "replay",
        sections,
        replays=replays,
        chosen=chosen,
        measures=REPLAY_MEASURES,
        limit=NO_PATH_LENGTH,
    )


@router.post("/replay/delete")
def delete(page: StudyPage, form: Form) -> Response:
    with page.view.database.write() as connection:
        for run in runs.every(connection, page.view.study):
            if run.name == form.get("run"):
                runs.delete(connection, page.view.study, run.name)
    return redirect(page.request, f"/studies/{page.view.study.slug}/replay")


def _side_by_side(page: Page, chosen: Replay, replays: list[Replay]) -> Chart:
    labels = {
        measure.key: measure.label_for(page.settings) for measure in REPLAY_MEASURES if measure.key in _DRAWN
    }
    series = [("(live)", chosen.live_rows), *((replay.run.name, replay.rows) for replay in replays)]
    points = [
        Point(name, labels[key], row.value, row.low, row.high, row.numerator, row.denominator)
        for name, rows in series
        for key, row in rows.items()
        if key in labels and row.value is not None
    ]
    caption = f"The live parser is on the inputs of {chosen.run.name}. Lines are 95% intervals."
    categories = list(dict.fromkeys(point.x for point in points))
    return Chart(
        "runs",
        "Every run",
        caption,
        "rows",
        "Measure",
        "Value",
        "share",
        points,
        "No input passes the filters.",
        categories,
        series_title="Parser",
        wide=True,
    )


def _changes(page: Page, replay: Replay, change: str) -> Listing:
    wrong = ("live_first", "Live put first") if change == "fixed" else ("run_first", "The run put first")
    return Listing(
        change,
        f"{change.capitalize()} by {replay.run.name}",
        "At rank 1, against the live parser.",
        replay.changes.filter(pl.col("change") == change),
        {"text": ("Text", "text"), "right": ("Right", "id"), wrong[0]: (wrong[1], "id")},
        lambda row: page.link(f"negotiations/{row['seq']}"),
        "None.",
    )
