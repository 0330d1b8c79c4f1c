"""Replayed runs beside the live parser."""

from collections.abc import Sequence
from dataclasses import replace

from firststrike.analysis.compare.replays import NO_PATH_LENGTH, Replay, replays
from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.estimate import Row
from firststrike.reports.chapters.chapter import Chapter, Content, Section
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, point
from firststrike.reports.charts.listing import Heading, Listing

_DRAWN = ("accuracy", "perfect_recall", "top_n_recall", "coverage", "frame_accuracy", "slot_f")
_INPUT = {"text": Heading("Text", "text"), "right": Heading("Right", "id")}


class Replays(Content):
    """Every run, and the one that is shown in full."""

    chosen: Replay | None = None

    def __init__(self, canvas: Canvas) -> None:
        self.runs = runs = replays(canvas.analysis)
        if runs:
            self.chosen = chosen = next(
                (run for run in runs if run.name == canvas.choices.get("run")), runs[-1]
            )
            changes = [_changes(chosen, is_fixed=True), _changes(chosen, is_fixed=False)]
            self.sections = [Section(charts=[_side_by_side(canvas, chosen, runs)]), Section(listings=changes)]


def _side_by_side(canvas: Canvas, chosen: Replay, runs: list[Replay]) -> Chart:
    series: list[tuple[str, Sequence[Row]]] = [("(live)", [row.live_row for row in chosen.rows])]
    series += [(run.name, run.rows) for run in runs]
    # The list of interactions shows the live parser's candidates, so no point leads there.
    points = [
        replace(point(row, x=BY_KEY[row.metric].label_for(canvas.settings)), series=name, selection=None)
        for name, rows in series
        for row in rows
        if row.metric in _DRAWN and row.value is not None
    ]
    return Chart(
        key="runs",
        title="Every run",
        caption=f"The live parser is judged on the inputs that {chosen.name} was given. Lines are 95% intervals.",
        plot=replace(plots.rows(points), series_title="Parser", has_own_series=True),
        is_wide=True,
    )


def _changes(run: Replay, *, is_fixed: bool) -> Listing:
    key, wrong, who = ("fixed", "live_first", "Live") if is_fixed else ("broken", "run_first", "The run")
    return Listing(
        key=key,
        title=f"{key.capitalize()} by {run.name}",
        caption="By the id at rank 1, against the live parser.",
        rows=run.changes.filter(is_fixed=is_fixed),
        columns={**_INPUT, wrong: Heading(f"{who} put first", "id")},
        empty="None.",
    )


CHAPTER = Chapter(
    slug="replay",
    title="Replay",
    lead=f"The logged inputs through another parser. {NO_PATH_LENGTH}",
    entry="Diagnose",
    applies=lambda canvas: bool(canvas.analysis.log.archive.runs()),
    build=Replays,
    can_split=False,
    # A run's results arrive without changing the log.
    is_remembered=False,
)
