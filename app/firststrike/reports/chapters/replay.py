"""A replayed run beside each live parser."""

import polars as pl

from firststrike.analysis.measures.bases import LOGGED
from firststrike.log.derived.slot_columns import changed_texts
from firststrike.model.slots import in_words, slots_of
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.listing import Heading, Listing
from firststrike.reports.words import wording
from firststrike.reports.words.replays import NO_PATH_LENGTH, AgainstLive, Replay, replay

_TEXT = {"text": Heading("Text", "text")}


class Replays(Content):
    """Every run's name, the one that is shown, and the live parser that its tables set it against."""

    shown: Replay | None = None
    against: AgainstLive | None = None

    def __init__(self, canvas: Canvas) -> None:
        self.runs = runs = canvas.analysis.log.archive.runs()
        if not runs:
            return
        self.run = next((run for run in runs if run.name == canvas.choices.get("run")), runs[-1])
        self.shown = replay(canvas.analysis, self.run)
        parsers = {wording.name(each.condition): each for each in self.shown.conditions}
        self.against = parsers.get(canvas.choices.get("parser", ""), next(iter(parsers.values()), None))
        changes = [_changes(self.against, is_fixed=each) for each in (True, False) if self.against]
        self.sections = [Section(listings=[*changes, _failures(self.shown)])]


def _changes(against: AgainstLive, *, is_fixed: bool) -> Listing:
    key, side, who = ("fixed", "live", "The live parser") if is_fixed else ("broken", "run", "The run")
    rows = against.changes.filter(is_fixed=is_fixed)

    def with_slots(ids: pl.Expr, frames: str) -> pl.Expr:
        pairs = changed_texts(rows[frames].cast(pl.String), lambda frame: in_words(slots_of(frame)))
        return pl.when("is_of_slots").then(pl.format("{}({})", ids, pairs.fill_null(""))).otherwise(ids)

    right = pl.col("right_ids").cast(pl.List(pl.String)).list.join("|").replace("", None)
    return Listing(
        key=key,
        title=f"{key.capitalize()} by the run",
        caption="Among the inputs with a known right answer. Slots are shown where only they changed.",
        rows=rows.with_columns(
            right=with_slots(right, "right_slots"),
            wrong=with_slots(pl.col(f"{side}_first").cast(pl.String), f"{side}_slots"),
        ),
        columns={**_TEXT, "right": Heading("Right", "id"), "wrong": Heading(f"{who} gave", "id")},
        empty="None." if len(against.changes) else "",
    )


def _failures(shown: Replay) -> Listing:
    return Listing(
        key="failures",
        title="Failures",
        caption="The run crashed or timed out on these, and each counts as a miss.",
        rows=shown.failures,
        columns={**_TEXT, "error": Heading("Cause", "text")},
        is_wide=True,
    )


CHAPTER = Chapter(
    slug="replay",
    title="Replay",
    lead=f"Would another parser do better on the inputs that you logged? {NO_PATH_LENGTH}",
    entry="Diagnose",
    applies=lambda canvas: has_any(LOGGED)(canvas) or bool(canvas.analysis.log.archive.runs()),
    build=Replays,
    can_split=False,
    # A run's results arrive without changing the log.
    is_remembered=False,
)
