"""Where do the parser's trees differ from the gold ones?"""

import math

from polars import col

from firststrike.analysis.improve.diagnosis import bracket_errors
from firststrike.analysis.measures.bases import TREES
from firststrike.analysis.measures.catalog import BY_KEY, family
from firststrike.analysis.measures.of_trees import LENGTH_BINS
from firststrike.analysis.query.bins import count_bins
from firststrike.analysis.query.matches import Match
from firststrike.analysis.query.selection import read_selection
from firststrike.errors import BadInput, quoted
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any, measure_table
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Plot, Point
from firststrike.reports.charts.tree_drawing import tree_pair
from firststrike.reports.words import wording

_LABELS_DRAWN = 12
_SENTENCES_A_PAGE = 5
_ERRORS = {
    "missing": ("Missing brackets", "Gold brackets that the parser missed."),
    "extra": ("Extra brackets", "Brackets that the parser made, but that the gold tree lacks."),
}


class Trees(Content):
    """One page of the `total` selected sentences whose trees differ, among `scored` in all.

    Each sentence is its `seq`, its event and its trees.
    """

    def __init__(self, canvas: Canvas) -> None:
        analysis = canvas.analysis
        self.page = _page(canvas.choices.get("page", "1"))
        self.selection = read_selection(analysis.query, canvas.choices.items(), analysis.measures)
        scored = analysis.sample.frame().filter(TREES.rows)
        differing = scored.filter(self.selection.test(canvas.settings), col("tree_exact_rank") != 1)
        self.scored, self.total = len(scored), len(differing)
        self.pages = math.ceil(self.total / _SENTENCES_A_PAGE)
        start = (self.page - 1) * _SENTENCES_A_PAGE
        shown = differing.sort("tree_length", "seq").slice(start, _SENTENCES_A_PAGE)
        events = analysis.log.events(shown["seq"].to_list())
        self.sentences = [(seq, event, tree_pair(event)) for seq, event in events.items()]
        self.sections = [
            Section(charts=[*(_by_label(canvas, kind) for kind in _ERRORS), _by_length(canvas)]),
            Section(title="Measures", table=measure_table(canvas, family("trees"))),
        ]


def _page(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise BadInput("bad_parameter", f"page must be a number from 1, not {quoted(text)}.")
    return int(text)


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
        opens="trees#sentences",
    )


def _by_length(canvas: Canvas) -> Chart:
    longest = canvas.drawn.interactions.select(col("tree_length").max()).item() or 1
    bins = count_bins("tree_length", highest=longest, edges=LENGTH_BINS if longest > 15 else ())
    plot = plots.by_bin(canvas, BY_KEY["labeled_f"], bins, x="Words")
    return Chart("f-by-length", "By length", "Labeled F, with failed parses counted.", plot)


CHAPTER = Chapter(
    slug="trees",
    title="Trees",
    lead="How well does the parser's first tree match the gold one? Punctuation, traces and TOP are ignored.",
    entry="Measures",
    applies=has_any(TREES),
    build=Trees,
    paper_heading="Accuracy",
)
