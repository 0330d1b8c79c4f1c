"""The first screen: what was found, how sure that is, and what needs attention."""

from firststrike.analysis.attrition import count
from firststrike.analysis.measures import curves
from firststrike.analysis.measures.caveats import ONLY_ACCEPTS, UNEVEN
from firststrike.model.dimensions import ANSWERS
from firststrike.reports.chapters.chapter import Chapter, Content, Section, measure_table
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart
from firststrike.reports.document.results_table import STUDY_FAMILIES, Measures
from firststrike.reports.words.attention import concerns, unlocks
from firststrike.reports.words.summary import Summary, in_families

# More slices than this are drawn, since their figures would not stand side by side.
_MOST_IN_A_TILE = 3
_MOST_TRENDS = 4
_SAID_ABOVE = (UNEVEN, ONLY_ACCEPTS.code, "few_clusters", "dominated", "no_interval", "too_wide")


class Overview(Content):
    """`notes` gives, for each note, the labels of the headline measures that have it."""

    def __init__(self, canvas: Canvas) -> None:
        self.summary = summary = Summary(canvas)
        self.counts = count(canvas.analysis.sample)
        self.concerns = concerns(canvas.analysis.log, summary)
        self.has_warned = bool(summary.missing) or any(release.is_worse for release in summary.releases)
        self.unlocks = unlocks(canvas.analysis.log)
        self.notes = {
            note: labels for note, labels in summary.table.notes.items() if note.code not in _SAID_ABOVE
        }
        # Then a reader must be told how it differs from first strike.
        self.has_task_success = {"first_strike", "task_success"} <= {each.key for each in summary.measures}
        has_tiles = canvas.series_count <= _MOST_IN_A_TILE
        self.tiles = summary.headlines if has_tiles else []
        # A day has too few sampled labels, and a trend by clicks would belie the corrected figure above it.
        corrected = [line.measure for line in summary.headlines if line.cells[0].evidence == "sample"]
        trends = _over_time(canvas, [measure for measure in summary.measures if measure not in corrected])
        # A log without times has no trend, and its intervals are drawn instead.
        sides = [] if has_tiles and trends else plots.by_slice(canvas, summary.measures)
        self.sections = [
            Section(charts=sides, is_compact=has_tiles),
            _study_measures(canvas, but=summary.measures),
            Section(title="Over time", charts=trends),
        ]


def _study_measures(canvas: Canvas, *, but: Measures) -> Section:
    measures = [measure for measure in in_families(canvas.analysis, *STUDY_FAMILIES) if measure not in but]
    title = "Questionnaires and your own measures" if canvas.settings.questionnaires else "Your own measures"
    return Section(title=title, table=measure_table(canvas, measures), splits=_items(canvas))


def _items(canvas: Canvas) -> list[str]:
    """The dimensions of the scored items that have been answered."""
    if not canvas.settings.questionnaires:
        return []
    known = set(canvas.analysis.log.metadata.names())
    names = (
        next((name for name in (f"{ANSWERS}{form.key}.{item.key}", ANSWERS + item.key) if name in known), "")
        for form in canvas.settings.questionnaires
        for item in form.scored
    )
    return list(filter(None, dict.fromkeys(names)))


def _over_time(canvas: Canvas, measures: Measures) -> list[Chart]:
    measures = [measure for measure in measures if measure.basis.population == "interactions"][:_MOST_TRENDS]
    period, steps = curves.over_time(canvas.drawn, canvas.split, measures)
    steps = [curves.Step(f"{start:%Y-%m-%d %H:%M}".removesuffix(" 00:00"), row) for start, row in steps]
    charts = []
    for measure in measures:
        plot = plots.line(canvas, measure, steps, x=f"Time ({canvas.settings.timezone})")
        # A file without times all arrives at once; one period is no trend, and nor are lone people.
        if len({point.x for point in plot.points}) > 1 and not all(point.is_thin for point in plot.points):
            charts.append(
                Chart(f"{measure.key}-over-time", plot.y_title, f"Each dot is one {period.name}.", plot)
            )
    return charts


CHAPTER = Chapter(slug="overview", title="Overview", applies=lambda _: True, build=Overview)
