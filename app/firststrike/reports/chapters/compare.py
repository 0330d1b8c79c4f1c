"""Each slice against a baseline."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from firststrike.analysis.compare.pairs import ADJUSTED
from firststrike.analysis.measures import curves
from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.caveats import OVER_TASKS
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.people.recruiting import INTERIM
from firststrike.errors import BadInput
from firststrike.model.dimensions import Value
from firststrike.model.events.fields import Field
from firststrike.reports.chapters.chapter import Chapter, Content, MeasureChoice, Section, measure_choice
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import SERIES_DRAWN, Canvas
from firststrike.reports.charts.chart import Chart, Mark, Plot, Point, point
from firststrike.reports.document.results_table import SERIES
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import Comparison, Finding, of_measures
from firststrike.reports.words.summary import leading_measures

_PARTICIPANTS_DRAWN = 200
# With more levels than this, each has a row of its own.
_MOST_LEVELS_AS_COLORS = 4
_LONGEST_NAME = 20
_ASIDES = (INTERIM, OVER_TASKS, ADJUSTED.code)
_FORESTS = {
    "share": "Differences in percentages",
    "attempts": "Differences in attempts",
    "ms": "Differences in waiting",
    "duration": "Differences in time on task",
    "rating": "Differences in ratings",
    "rank": "Differences in rank",
    "score": "Differences in score",
}


class Compare(Content):
    """The comparison and what the reader may choose, or else why there is none."""

    comparison: Comparison | None = None
    rows: Sequence[Finding] = ()
    baselines: Sequence[str] = ()
    choice: MeasureChoice | None = None
    refusal = ""

    def __init__(self, canvas: Canvas) -> None:
        try:
            self.comparison = comparison = canvas.comparison
        except BadInput as refusal:
            if refusal.code != "too_many_groups":
                raise
            self.refusal = refusal.message
            return
        first_keys = [measure.key for measure in leading_measures(canvas.analysis)]
        self.findings = comparison.findings(first_keys)
        self.orders = [
            each for each in of_measures(comparison.order_effects, first_keys) if each.verdict.is_tested
        ]
        notes = [*comparison.notes, *comparison.cautions(first_keys)]
        self.warnings = [
            note for note in notes if note not in canvas.analysis.notes and note.code not in _ASIDES
        ]
        self.asides = [note for note in notes if note == ADJUSTED]
        self.baselines = canvas.slicing.present(canvas.analysis.sample).drop_nulls().cast(str).to_list()

        # The leading measures come first, and the clear ones among them, so that the finding is what is drawn.
        leading = sorted(of_measures(comparison.named, first_keys), key=lambda row: not row.verdict.is_clear)
        keys = dict.fromkeys(row.metric for row in (*leading, *comparison.measured))
        compared = [canvas.analysis.measures[key] for key in keys]
        self.choice = choice = measure_choice(canvas, "Draw", compared)
        if choice and canvas.within:
            shown, self.remarks = [choice.chosen.key], []
            forests = [_by_slice(canvas, choice.chosen, canvas.within.field)]
        else:
            table = canvas.table(compared).distinct(keep=first_keys)
            shown, self.remarks = table.keys, table.remarks
            forests = _forests(canvas, first_keys)
        self.rows = of_measures(comparison.measured, shown)
        has_people = canvas.drawn.interactions["participant"].count()
        people = [_each_participant(canvas, choice.chosen)] if choice and has_people else []
        self.sections = [Section(charts=forests, is_compact=canvas.series_count <= 2), Section(charts=people)]


def _drawn(canvas: Canvas, keys: Sequence[str], *, most: int) -> list[Finding]:
    """These measures' rows at every level with a clear finding, and then at the largest others, up to `most` levels."""
    rows = of_measures(canvas.comparison.measured, keys)
    clear = {row.condition for row in rows if row.verdict.is_clear}
    ranked = sorted(rows, key=lambda row: (row.condition not in clear, -row.sizes[0]))
    levels = list(dict.fromkeys(row.condition for row in ranked))[: max(most, len(clear))]
    return [row for row in rows if row.condition in levels]


def _forests(canvas: Canvas, keys: Sequence[str]) -> list[Chart]:
    """Of these measures, one for each unit. A study's own measures share no unit, so each has its own."""
    drawn = _drawn(canvas, keys, most=plots.ROWS_DRAWN)
    if len({row.condition for row in drawn}) > _MOST_LEVELS_AS_COLORS:
        return _by_level(canvas, drawn)
    kinds: dict[str, list[Finding]] = {unit: [] for unit in _FORESTS}
    for row in drawn:
        kinds.setdefault(row.unit if row.metric in BY_KEY else row.metric, []).append(row)
    return [
        _forest(canvas, rows, kind, _FORESTS.get(kind, rows[0].label), x="Measure", place=attrgetter("label"))
        for kind, rows in kinds.items()
        if rows
    ]


def _by_level(canvas: Canvas, drawn: Sequence[Finding]) -> list[Chart]:
    """One for the first measure and for each that has a clear finding, with the clear levels first."""
    charts = []
    for key in dict.fromkeys(row.metric for row in drawn if row.verdict.is_clear or row is drawn[0]):
        rows = of_measures(drawn, [key])
        rows.sort(key=lambda row: (not row.verdict.is_clear, -row.verdict.difference))
        charts.append(
            _forest(canvas, rows, key, rows[0].label, x=canvas.label, place=attrgetter("condition"))
        )
    return charts


def _by_slice(canvas: Canvas, measure: Ratio | Quantile, within: Field) -> Chart:
    title = f"{measure.label_for(canvas.settings)} in each {wording.in_a_sentence(within.name)}"
    rows = _drawn(canvas, [measure.key], most=SERIES_DRAWN)
    return _forest(canvas, rows, "by-slice", title, x=within.label, place=lambda row: row.group[within.name])


def _forest(
    canvas: Canvas,
    rows: Sequence[Finding],
    key: str,
    title: str,
    *,
    x: str,
    place: Callable[[Finding], Value],
) -> Chart:
    points = [
        Point(
            series=row.condition,
            x=place(row),
            value=row.difference,
            low=row.verdict.low,
            high=row.verdict.high,
            selection=row.selection,
            size=row.sizes[0],
            is_a_difference=True,
        )
        for row in rows
    ]
    levels, factor = [*{row.condition for row in rows}], wording.in_a_sentence(canvas.slicing.field.name)
    each = canvas.short_name(levels[0], _LONGEST_NAME) if len(levels) == 1 else f"Each {factor}"
    minus = f"{each} minus {canvas.short_name(canvas.comparison.baseline, _LONGEST_NAME)}"
    kind = "95% intervals that hold however often you look" if canvas.comparison.interim else "95% intervals"
    places = list(dict.fromkeys(map(place, rows)))
    plot = Plot("rows", points, x, minus, rows[0].unit if rows else "", places, is_signed=True)
    caption = f"{minus}. Lines are {kind}, each taken alone."
    if canvas.series_count - 1 > len(levels) > _MOST_LEVELS_AS_COLORS:
        caption += " Those with a clear finding are drawn, and the largest of the rest."
    return Chart(f"forest-{key}", title, caption, plot, marks=[Mark("x", 0, "")])


def _each_participant(canvas: Canvas, measure: Ratio | Quantile) -> Chart:
    largest = f" in the {SERIES_DRAWN} largest slices" if canvas.series_count > SERIES_DRAWN else ""
    steps = curves.by_value(canvas.drawn, canvas.split, "participant", [measure], most=_PARTICIPANTS_DRAWN)
    points = [point(row, x=row.group[SERIES], name=participant) for participant, row in steps]
    return Chart(
        key="paired-values",
        title="Each participant",
        caption=f"A line joins one person's values, for up to the {_PARTICIPANTS_DRAWN} most active{largest}.",
        plot=Plot(
            "pairs", points, canvas.label, measure.label_for(canvas.settings), measure.unit, canvas.series
        ),
    )


CHAPTER = Chapter(
    slug="compare",
    title="Compare",
    applies=lambda canvas: canvas.is_split,
    build=Compare,
)
