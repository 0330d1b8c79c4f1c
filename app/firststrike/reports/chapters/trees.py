"""Where do the parser's trees differ from the gold ones?"""

from polars import col

from firststrike.analysis.improve.diagnosis import bracket_errors
from firststrike.analysis.measures.bases import TREES
from firststrike.analysis.measures.catalog import BY_KEY, family
from firststrike.analysis.measures.of_trees import LENGTH_BINS
from firststrike.analysis.query.bins import count_bins
from firststrike.analysis.query.matches import Match
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any, measure_table
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Plot, Point
from firststrike.reports.words import wording

_LABELS_DRAWN = 12
_ERRORS = {
    "missing": ("Missing brackets", "Gold brackets that the parser missed."),
    "extra": ("Extra brackets", "Brackets that the parser made, but that the gold tree lacks."),
}


def _build(canvas: Canvas) -> Content:
    charts = [*(_by_label(canvas, kind) for kind in _ERRORS), _by_length(canvas)]
    return Content(
        [Section(charts=charts), Section(title="Measures", table=measure_table(canvas, family("trees")))]
    )


def _by_label(canvas: Canvas, kind: str) -> Chart:
    series, sample = canvas.slicing, canvas.drawn
    errors = bracket_errors(sample.frame(using=[series.values]), kind=kind, series=series.values)
    points = [
        Point(
            series=row["series"],
            x=row["label"] or wording.UNNAMED,
            value=row["brackets"],
            selection=series.select(sample.selection, row["series"]).matching(Match(kind, row["label"])),
            size=row["sentences"],
        )
        for row in errors.to_dicts()
    ]
    title, caption = _ERRORS[kind]
    labels = list(dict.fromkeys(point.x for point in points))[:_LABELS_DRAWN]
    return Chart(
        key=f"{kind}-by-label",
        title=title,
        caption=f"{caption} The commonest labels come first.",
        plot=Plot("bars", points, "Label", "Brackets", "count", labels),
    )


def _by_length(canvas: Canvas) -> Chart:
    longest = canvas.drawn.interactions.select(col("tree_length").max()).item() or 1
    bins = count_bins("tree_length", highest=longest, edges=LENGTH_BINS if longest > 15 else ())
    plot = plots.by_bin(canvas, BY_KEY["labeled_f"], bins, x="Words")
    return Chart("f-by-length", "By length", "Labeled F, with failed parses counted.", plot)


CHAPTER = Chapter(
    slug="trees",
    title="Trees",
    lead="How well does the parser's first tree match the gold one? Punctuation, traces and TOP are ignored. "
    "A bar leads to its sentences and their trees.",
    entry="Measures",
    applies=has_any(TREES),
    build=_build,
)
