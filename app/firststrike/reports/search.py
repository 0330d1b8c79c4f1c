"""Finds interactions: by text, by outcome, or as the rows behind a figure."""

import math
from collections.abc import Callable
from typing import Literal

import polars as pl
from polars import col
from pydantic import BaseModel, Field

from firststrike.errors import BadInput, quoted
from firststrike.evaluation.diagnosis import MEANT, TOP
from firststrike.evaluation.measures import BY_KEY, Ratio
from firststrike.evaluation.outcomes import UNRANKED_ACCEPT
from firststrike.reports.view import View
from firststrike.settings import Settings

PAGE_SIZE = 50
SORTS = {
    "newest": ("Newest first", None),
    "oldest": ("Oldest first", None),
    "slowest": ("Slowest first", -col("latency_ms")),
    "longest": ("Longest negotiations first", pl.when(col("result").is_not_null()).then(-col("attempts"))),
    "rank": ("Lowest accepted rank first", -col("accepted_rank")),
    "rating": ("Worst rated first", col("speed_rating")),
    "text": ("By text", col("text")),
    "participant": ("By participant", col("participant")),
}
_OUTCOMES = {"none": col("silent"), "unranked": UNRANKED_ACCEPT}
_NUMBERS = {
    "attempts": "Attempts",
    "ordinal": "Negotiation number",
    "accepted_rank": "Accepted rank",
    "latency_ms": "Wall time (ms)",
    "speed_rating": "Speed rating",
    "tree_length": "Words",
    "offered": "Candidates",
    "top_score": "Top score",
}


class Search(BaseModel):
    q: str = Field("", max_length=1000)
    outcome: Literal["", "accept", "reject", "give_up", "unranked", "none"] = ""
    result: Literal["", "accepted", "gave_up", "unfinished"] = ""
    measure: str = ""
    part: Literal["", "hit", "miss"] = ""
    within: list[str] = Field([], description="COLUMN:LOW:HIGH, for LOW < value ≤ HIGH; either may be blank.")
    right: str | None = None
    top: str | None = None
    meant: str | None = None
    tag: str | None = None
    sort: str = "newest"
    page: int = Field(1, ge=1, le=10**9)

    def tests(self, view: View) -> list[tuple[pl.Expr, str, tuple[str, str] | None]]:
        """Each test, with its wording and URL parameter where no form field shows it."""
        found: list[tuple[pl.Expr, str, tuple[str, str] | None]] = []
        if self.q:
            found.append(
                (col("text").str.contains(f"(?i){pl.escape_regex(self.q)}") | (col("id") == self.q), "", None)
            )
        if self.outcome:
            found.append((_OUTCOMES.get(self.outcome, col("outcome") == self.outcome), "", None))
        if self.result:
            found.append((col("result") == self.result, "", None))
        if self.measure:
            found.append((*self._behind_measure(view.selection.settings), ("measure", self.measure)))
        by_name: tuple[tuple[str, str, Callable[[str], pl.Expr]], ...] = (
            ("right", "Right", lambda value: col("right").list.eval(pl.element() == value).list.any()),
            ("top", "Came first", lambda value: TOP.is_in([value])),
            ("meant", "Meant", lambda value: MEANT.is_in([value])),
            ("tag", "Tag", lambda value: col("id").is_in(view.tags.filter(tag=value)["id"].implode())),
        )
        for name, words, test in by_name:
            if (value := getattr(self, name)) is not None:
                found.append((test(value), f"{words}: {value}", (name, value)))
        return found + [(*_within(text), ("within", text)) for text in self.within]

    @property
    def splits(self) -> bool:
        """Whether the measure counts each row as either a hit or a miss."""
        measure = BY_KEY.get(self.measure)
        return isinstance(measure, Ratio) and measure.unit == "share" and measure.denominator is None

    def _behind_measure(self, settings: Settings) -> tuple[pl.Expr, str]:
        measure = BY_KEY.get(self.measure)
        if measure is None or measure.basis.population != "interactions":
            raise BadInput("bad_parameter", f"{quoted(self.measure)} is not a measure of interactions.")
        test = measure.basis.rows
        if self.part and self.splits and isinstance(measure, Ratio):
            test &= measure.numerator.fill_null(False) == (self.part == "hit")
        return test, f"Behind: {measure.label_for(settings)}"

    def run(self, view: View) -> tuple[pl.DataFrame, int]:
        """One page of the matching interactions, and how many match in all."""
        if self.sort not in SORTS:
            raise BadInput("bad_parameter", f"sort must be one of {', '.join(SORTS)}.")
        frame, key = view.selection.frame("interactions"), SORTS[self.sort][1]
        tests = [test for test, _, _ in self.tests(view)]
        rows = frame.select(
            pl.int_range(pl.len(), dtype=pl.UInt32).alias("row"), key=key if key is not None else 0
        )
        if tests:
            rows = rows.filter(frame.select(pl.all_horizontal(tests)).to_series())
        total, start = len(rows), (self.page - 1) * PAGE_SIZE
        if key is not None:
            rows = (
                rows.lazy().sort("key", "row", nulls_last=True).head(min(start + PAGE_SIZE, total)).collect()
            )
        elif self.sort == "newest":
            rows = rows.reverse()
        return frame[rows["row"].slice(min(start, total), PAGE_SIZE)], total


def _within(text: str) -> tuple[pl.Expr, str]:
    try:
        name, low_text, high_text = text.split(":")
        low, high, label = float(low_text or -math.inf), float(high_text or math.inf), _NUMBERS[name]
    except (KeyError, ValueError):
        message = f"within must be COLUMN:LOW:HIGH with one of {', '.join(_NUMBERS)}, not {quoted(text)}."
        raise BadInput("bad_parameter", message) from None
    if high - low == 1 and name not in ("latency_ms", "top_score"):
        words = f"{high:g}"
    else:
        words = ", ".join(filter(None, (low_text and f"over {low:,.6g}", high_text and f"up to {high:,.6g}")))
    return (col(name) > low) & (col(name) <= high), f"{label}: {words}"
