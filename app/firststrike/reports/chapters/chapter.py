"""What a page of results must provide. A new page is one `Chapter`, and its line in `catalog.CHAPTERS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.caveats import OVER_TASKS
from firststrike.analysis.measures.definition import Basis, Quantile, Ratio
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart
from firststrike.reports.charts.listing import Listing
from firststrike.reports.document.results_table import SERIES, Measures, ResultsTable


def measure_table(canvas: Canvas, measures: Measures) -> ResultsTable | None:
    """For each slice that is drawn, and then for them all. It leaves out what the study didn't measure."""
    slices = canvas.rows(measures, canvas.drawn) if canvas.is_split else []
    rows = [row for row in slices if row.group[SERIES] in canvas.series]
    rows += estimate(canvas.analysis.sample, measures=measures)
    has_a_value = {row.metric for row in rows if row.value is not None}
    # The study asked for its own measures, so it is told why one has no value.
    shown = [measure for measure in measures if measure.key in has_a_value or measure.key not in BY_KEY]
    return ResultsTable.of(shown, map(_with_fewer_notes, rows), canvas.settings).distinct() if shown else None


def _with_fewer_notes(row: Row) -> Row:
    """Without what the page says once, and what else could be logged, which has its own place."""
    elsewhere = ["no_denominator", OVER_TASKS, *(["not_logged"] if row.metric in BY_KEY else [])]
    return replace(row, notes=[note for note in row.notes if note.code not in elsewhere])


class MeasureChoice(NamedTuple):
    """A menu of the measures that a section can be drawn for, and the one that it is."""

    label: str
    measures: list[Ratio | Quantile]
    chosen: Ratio | Quantile


def measure_choice(canvas: Canvas, label: str, measures: Measures) -> MeasureChoice | None:
    """Among the measures that have rows: the reader's, or else the first. None if none has."""
    offered = {measure.key: measure for measure in measures if has_any(measure.basis)(canvas)}
    if not offered:
        return None
    chosen = offered.get(canvas.choices.get("measure", "")) or next(iter(offered.values()))
    return MeasureChoice(label, list(offered.values()), chosen)


@dataclass(kw_only=True)
class Section:
    """A part of a page. With `is_compact`, its charts stand three or more abreast.

    `splits` are dimensions that it offers to split the page by. With `is_folded`, it is shut until it is asked for.
    """

    title: str = ""
    lead: str = ""
    charts: Sequence[Chart] = ()
    listings: Sequence[Listing] = ()
    table: ResultsTable | None = None
    choice: MeasureChoice | None = None
    splits: Sequence[str] = ()
    is_compact: bool = False
    is_folded: bool = False

    @property
    def drawn(self) -> list[Chart]:
        """The charts that have anything to draw."""
        return [chart for chart in self.charts if chart.plot.points]

    @property
    def listed(self) -> list[Listing]:
        """The listings that have any rows, or whose having none is itself a finding."""
        return [listing for listing in self.listings if len(listing.rows) or listing.empty]

    @property
    def is_empty(self) -> bool:
        """Then a page leaves it out."""
        return not (self.drawn or self.listed or self.table)


@dataclass
class Content:
    """A chapter, built. One that shows more than sections adds to this, and has a template named after its slug."""

    sections: Sequence[Section] = ()

    @property
    def is_empty(self) -> bool:
        """Whether no section has anything to show."""
        return all(section.is_empty for section in self.sections)

    @property
    def charts(self) -> list[Chart]:
        """Those of every section."""
        return [chart for section in self.sections for chart in section.charts]

    @property
    def listings(self) -> list[Listing]:
        """Those of every section."""
        return [listing for section in self.sections for listing in section.listings]


@dataclass(frozen=True, kw_only=True)
class Chapter:
    """A page of results.

    Attributes:
        entry: The entry of the side bar that it is a tab of; by default, one of its own.
        applies: Whether a study has anything for it to show.
        can_split: Whether its page offers "Split by".
        is_remembered: Whether the drawn page may be kept until the log or its annotations change. One
            with a form may not, since each form that is drawn needs a token of its own.
    """

    slug: str
    title: str
    lead: str = ""
    entry: str = ""
    applies: Callable[[Canvas], bool]
    build: Callable[[Canvas], Content]
    can_split: bool = True
    is_remembered: bool = True

    def content(self, canvas: Canvas) -> Content:
        """The chapter built, with its charts' series named after what the canvas is split by."""
        content = self.build(canvas)
        for chart in content.charts:
            if not chart.plot.has_own_series:
                chart.plot.series_title = canvas.label
        return content


def has_any(*bases: Basis) -> Callable[[Canvas], bool]:
    """For `Chapter.applies`: whether there are rows for a measure over one of these bases."""

    def applies(canvas: Canvas) -> bool:
        return any(
            canvas.analysis.sample.frame(basis.population).select(basis.rows.any()).item() for basis in bases
        )

    return applies
