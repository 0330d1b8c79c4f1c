"""What a page of results must provide. A new page is one `Chapter`, and its line in `catalog.CHAPTERS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measure import Basis, Quantile, Ratio
from firststrike.evaluation.results import Note
from firststrike.formats.writers.typeset import PaperTable
from firststrike.reports import wording
from firststrike.reports.charts.canvas import SERIES, Canvas
from firststrike.reports.charts.chart import Chart
from firststrike.reports.charts.listing import Listing


class MeasureColumn(NamedTuple):
    """One group's rows, by measure. A slice's column has its color."""

    heading: str
    rows: dict[str, Row]
    color: str | None = None


@dataclass
class MeasureTable:
    """Measures down the side, and a column for each group."""

    measures: Sequence[Ratio | Quantile]
    columns: list[MeasureColumn]

    @cached_property
    def notes(self) -> list[Note]:
        """Each once, for the cells to refer to by number."""
        rows = (row for column in self.columns for row in column.rows.values())
        return list(dict.fromkeys(note for row in rows for note in row.notes))


def measure_table(canvas: Canvas, measures: Sequence[Ratio | Quantile]) -> MeasureTable:
    """Overall and, if there are several slices, for each that is drawn."""
    overall = estimate(canvas.analysis.sample, measures=measures)
    columns = [MeasureColumn("All", {row.metric: row for row in overall})]
    if canvas.series_count > 1:
        rows = estimate(canvas.drawn, by=[canvas.split], measures=measures)
        for name in canvas.series:
            own = {row.metric: row for row in rows if row.group[SERIES] == name}
            # Questionnaires can't be split by what only interactions have, and may lack a slice.
            if own:
                columns.append(MeasureColumn(wording.name(name), own, canvas.palette.color(name)))
    return MeasureTable(measures, columns)


class MeasureChoice(NamedTuple):
    """A menu of the measures that a section can be drawn for, and the one that it is."""

    label: str
    measures: list[Ratio | Quantile]
    chosen: Ratio | Quantile


def measure_choice(canvas: Canvas, label: str, measures: Sequence[Ratio | Quantile]) -> MeasureChoice | None:
    """Among the measures of interactions that have rows: the reader's, or else the first. None if none has."""
    own = [measure for measure in measures if measure.basis.population == "interactions"]
    has_rows = canvas.analysis.sample.frame().select(
        measure.basis.rows.any().alias(measure.key) for measure in own
    )
    offered = {measure.key: measure for measure in own if has_rows[measure.key].item()}
    if not offered:
        return None
    chosen = offered.get(canvas.choices.get("measure", "")) or next(iter(offered.values()))
    return MeasureChoice(label, list(offered.values()), chosen)


@dataclass(kw_only=True)
class Section:
    """A part of a page. With `is_compact`, its charts stand three or more abreast.

    `splits` are dimensions that it offers to split the page by.
    """

    title: str = ""
    lead: str = ""
    charts: Sequence[Chart] = ()
    listings: Sequence[Listing] = ()
    table: MeasureTable | None = None
    choice: MeasureChoice | None = None
    splits: Sequence[str] = ()
    is_compact: bool = False


@dataclass
class Content:
    """A chapter, built. One that shows more than sections adds to this, and has a template named after its slug."""

    sections: Sequence[Section]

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
        group: The heading in the side bar that it stands under.
        applies: Whether a study has anything for it to show.
        paper_heading: The heading in the paper that its charts and tables stand under; None leaves it out.
        paper_families: The families of measures that it has a table of there, before its `paper_tables`.
        can_split: Whether its page offers "Split by".
        is_remembered: Whether the drawn page may be kept until the log or its annotations change. One
            with a form may not, since each form that is drawn needs a token of its own.
    """

    slug: str
    title: str
    lead: str = ""
    group: str = "Results"
    applies: Callable[[Analysis], bool]
    build: Callable[[Canvas], Content]
    paper_heading: str | None = None
    paper_families: Sequence[str] = ()
    paper_tables: Callable[[Canvas], Sequence[PaperTable]] = lambda _: ()
    can_split: bool = True
    is_remembered: bool = True

    def content(self, canvas: Canvas) -> Content:
        """The chapter built, with its charts' series named after what the canvas is split by."""
        content = self.build(canvas)
        for chart in content.charts:
            if not chart.has_own_series:
                chart.series_title = canvas.label
        return content


def has_any(*bases: Basis) -> Callable[[Analysis], bool]:
    """For `Chapter.applies`: whether there are rows for a measure over one of these bases."""

    def applies(analysis: Analysis) -> bool:
        return any(analysis.sample.frame(basis.population).select(basis.rows.any()).item() for basis in bases)

    return applies
