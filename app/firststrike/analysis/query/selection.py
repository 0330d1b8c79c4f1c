"""Says exactly which interactions a figure was counted over. A figure's link is its selection, as a URL."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from firststrike.analysis.measures.bases import ACCEPTED, NEGOTIATIONS, TASKS, TIMED_TASKS
from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.custom import has_a_value
from firststrike.analysis.measures.definition import Measure, Ratio
from firststrike.analysis.query.matches import EACH_NEGOTIATION, FORM_MATCHES, MATCH_NAMES, Match
from firststrike.analysis.query.query import Query
from firststrike.errors import BadInput, quoted
from firststrike.log import schema
from firststrike.log.dimension_values import can_compute, dimension_values, one_of
from firststrike.model.dimensions import Value
from firststrike.model.settings.study import CUSTOM, Settings

Part = Literal["hit", "miss"]


@dataclass(frozen=True, slots=True)
class Selection:
    """The interactions that pass a query, that a measure is taken over, and that pass every match.

    Attributes:
        measure: The measure's key; None for any interaction.
        part: Only those that the measure counts, or only those that it doesn't.
        gives_figure: Whether the figure is the measure itself, and not a variant such as one at a threshold.
    """

    query: Query
    measure: str | None = None
    part: Part | None = None
    matches: tuple[Match, ...] = ()
    gives_figure: bool = True

    def only(self, dimension: str, value: Value) -> "Selection":
        """Narrowed to one value of a dimension."""
        return replace(self, query=self.query.only(dimension, value))

    def behind(self, measure: str, *, part: Part | None = None) -> "Selection":
        """Narrowed to what a measure is taken over."""
        return Selection(self.query, measure, part, self.matches)

    def matching(self, *matches: Match) -> "Selection":
        """Narrowed by further tests."""
        return replace(self, matches=(*self.matches, *matches))

    @property
    def has_parts(self) -> bool:
        """Whether the measure counts each interaction as either a hit or a miss."""
        measure = BY_KEY.get(self.measure or "")
        return isinstance(measure, Ratio) and measure.unit == "share" and measure.denominator is None

    @property
    def is_of_negotiations(self) -> bool:
        """Whether each interaction is a first attempt that stands for its negotiation."""
        measure = BY_KEY.get(self.measure or "")
        return EACH_NEGOTIATION in self.matches or (
            measure is not None and measure.basis in (NEGOTIATIONS, ACCEPTED, TASKS, TIMED_TASKS)
        )

    def test(self, settings: Settings) -> pl.Expr:
        """True for the selected rows of `Sample.frame`."""
        tests = [
            *filter_tests(self.query, settings, {*schema.INTERACTIONS, *self.query.where}),
            *(match.test() for match in self.matches),
        ]
        if self.measure and self.measure.startswith(CUSTOM):
            tests.append(has_a_value(self.measure))
        elif self.measure:
            measure = BY_KEY[self.measure]
            tests.append(measure.basis.rows)
            if self.part and self.has_parts and isinstance(measure, Ratio):
                tests.append(measure.numerator.fill_null(False) == (self.part == "hit"))
        return pl.all_horizontal(tests).fill_null(False) if tests else pl.lit(True)

    def pairs(self) -> list[tuple[str, str]]:
        """As it stands in a URL. `read_selection` reads it back."""
        named = [(name, value) for name, value in (("measure", self.measure), ("part", self.part)) if value]
        named += [] if self.gives_figure else [("figure", "none")]
        return [*self.query.pairs(), *named, *((match.name, match.value) for match in self.matches)]


def read_selection(
    query: Query, pairs: Iterable[tuple[str, str]], measures: Mapping[str, Measure]
) -> Selection:
    """From a URL whose query has been read already. Parameters that are not a selection's are passed over."""
    selection = Selection(query)
    for name, value in pairs:
        if name == "measure" and value:
            if value not in measures or measures[value].basis.population != "interactions":
                raise BadInput("bad_parameter", f"{quoted(value)} is not a measure of interactions.")
            selection = replace(selection, measure=value)
        elif name == "part" and value:
            if value not in ("hit", "miss"):
                raise BadInput("bad_parameter", f"part must be hit or miss, not {quoted(value)}.")
            selection = replace(selection, part="hit" if value == "hit" else "miss")
        elif name == "figure":
            selection = replace(selection, gives_figure=False)
        elif name in MATCH_NAMES and (value or name not in FORM_MATCHES):
            selection = selection.matching(Match(name, value))
    return selection


def filter_tests(query: Query, settings: Settings, columns: Collection[str]) -> list[pl.Expr]:
    """What a row of a frame with these columns must pass."""
    tests = []
    for name, allowed in query.where.items():
        values = dimension_values(name)
        tests.append(one_of(values, allowed) if can_compute(values, columns) else pl.lit(None in allowed))
    start, end = query.span(settings.timezone)
    if start:
        tests.append(pl.col("time") >= start)
    if end:
        tests.append(pl.col("time") < end)
    return tests
