"""What a page of results must provide. A new page is one `Chapter`, and its line in `catalog.CHAPTERS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from firststrike.evaluation.caveats import OVER_TASKS
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measure import Basis, Quantile, Ratio
from firststrike.evaluation.measures import BY_KEY
from firststrike.evaluation.results import Note
from firststrike.formats.writers.typeset import PaperTable
from firststrike.lazy import cached_property
from firststrike.reports import wording
from firststrike.reports.charts.canvas import SERIES, Canvas
from firststrike.reports.charts.chart import Chart
from firststrike.reports.charts.listing import Listing
from firststrike.reports.charts.names import told_apart
from firststrike.reports.headline import OWN_FAMILIES, equalities, repeats

_LONGEST_HEADING = 30
_SAID_ELSEWHERE = ("no_denominator", OVER_TASKS)


class MeasureColumn(NamedTuple):
    """One group's rows, by measure. A slice's column has its color."""

    heading: str
    rows: dict[str, Row]
    color: str | None = None


@dataclass
class MeasureTable:
    """Measures down the side, and a column for each group. `remarks` name the measures that only repeat one here."""

    measures: Sequence[Ratio | Quantile]
    columns: list[MeasureColumn]
    remarks: Sequence[str] = ()

    @cached_property
    def notes(self) -> list[Note]:
        """Each once, for the cells to refer to by number."""
        rows = (column.rows[measure.key] for measure in self.measures for column in self.columns)
        return list(dict.fromkeys(note for row in rows for note in self.notes_of(row)))

    @cached_property
    def headings(self) -> list[str]:
        """The columns', short enough to stand side by side."""
        return told_apart([column.heading for column in self.columns], limit=_LONGEST_HEADING)

    @staticmethod
    def notes_of(row: Row) -> list[Note]:
        """Without what else could be logged, which has its own place, and what the page says once."""
        is_own = row.metric not in BY_KEY
        return [
            note
            for note in row.notes
            if note.code not in _SAID_ELSEWHERE and (note.code != "not_logged" or is_own)
        ]


def measure_table(canvas: Canvas, measures: Sequence[Ratio | Quantile]) -> MeasureTable | None:
    """For each slice that is drawn, and then for them all. It leaves out what the study didn't measure."""
    overall = estimate(canvas.analysis.sample, measures=measures)
    columns = []
    if canvas.series_count > 1:
        rows = estimate(canvas.drawn, by=[canvas.split], measures=measures)
        for name in canvas.series:
            own = {row.metric: row for row in rows if row.group[SERIES] == name}
            # Questionnaires can't be split by what only interactions have, and may lack a slice.
            if own:
                columns.append(MeasureColumn(wording.name(name), own, canvas.palette.color(name)))
    columns.append(
        MeasureColumn("All together" if columns else "Value", {row.metric: row for row in overall})
    )
    every_row = [row for column in columns for row in column.rows.values()]
    has_a_value = {row.metric for row in every_row if row.value is not None}
    repeated = repeats(measures, every_row)
    # The study asked for its own measures, so it is told why one has no value.
    wanted = (own for own in measures if own.key in has_a_value or own.basis.family in OWN_FAMILIES)
    shown = [own for own in wanted if own.key not in repeated]
    return MeasureTable(shown, columns, list(equalities(canvas.analysis, shown, repeated))) if shown else None


class MeasureChoice(NamedTuple):
    """A menu of the measures that a section can be drawn for, and the one that it is."""

    label: str
    measures: list[Ratio | Quantile]
    chosen: Ratio | Quantile


def measure_choice(canvas: Canvas, label: str, measures: Sequence[Ratio | Quantile]) -> MeasureChoice | None:
    """Among the measures that have rows: the reader's, or else the first. None if none has."""
    offered = {own.key: own for own in measures if has_any(own.basis)(canvas)}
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
    table: MeasureTable | None = None
    choice: MeasureChoice | None = None
    splits: Sequence[str] = ()
    is_compact: bool = False
    is_folded: bool = False

    @property
    def drawn(self) -> list[Chart]:
        """The charts that have anything to draw."""
        return [chart for chart in self.charts if chart.points]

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

    sections: Sequence[Section]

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
        paper_heading: The heading in the paper that its charts and tables stand under; None leaves it out.
        paper_families: The families of measures that it has a table of there, before its `paper_tables`.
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


def has_any(*bases: Basis) -> Callable[[Canvas], bool]:
    """For `Chapter.applies`: whether there are rows for a measure over one of these bases."""

    def applies(canvas: Canvas) -> bool:
        return any(
            canvas.analysis.sample.frame(basis.population).select(basis.rows.any()).item() for basis in bases
        )

    return applies
