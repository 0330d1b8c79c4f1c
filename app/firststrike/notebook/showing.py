"""What a notebook shows of a study: its headline table, and its charts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.flow import count
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.reports import wording
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.figure import figure
from firststrike.reports.charts.measure_charts import measure_chart
from firststrike.reports.charts.traces import text
from firststrike.reports.summary import Summary
from firststrike.reports.templating import templates

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_HEADINGS = ("Measure", "Value", "95% interval", "Counts")
_ROOM_FOR_THE_TITLE = 70


class _Headline(NamedTuple):
    caption: str
    rows: list[tuple[str, ...]]
    notes: list[str]


def _asked(analysis: Analysis) -> list[str]:
    return [f"{name}: {value}" for name, value in analysis.query.pairs()]


def _headline(analysis: Analysis) -> _Headline:
    counts = count(analysis.sample.interactions)
    sizes = ", ".join(wording.plural(number, name.removesuffix("s")) for name, number in vars(counts).items())
    summary = Summary(Canvas(analysis))
    notes = [note for _, rows, _ in summary.headlines for row in rows.values() for note in row.notes]
    return _Headline(
        caption="; ".join([f"{analysis.log.about.title}: {sizes}", *_asked(analysis)]),
        rows=[
            (_named(analysis, measure, level if summary.is_split else ""), *wording.figures(row, measure))
            for measure, rows, _ in summary.headlines
            for level, row in rows.items()
        ],
        notes=[note.text for note in dict.fromkeys([*analysis.notes, *notes])],
    )


def _named(analysis: Analysis, measure: Ratio | Quantile, level: object) -> str:
    return ", ".join(filter(None, (measure.label_for(analysis.settings), wording.name(level))))


def headline_text(analysis: Analysis) -> str:
    """For a terminal."""
    headline = _headline(analysis)
    width = max((len(row[0]) + 1 for row in headline.rows), default=8)
    lines = [
        f"{label:<{width}}{value:>12}{interval:>20}  {counts}"
        for label, value, interval, counts in (_HEADINGS, *headline.rows)
    ]
    return "\n".join([headline.caption, *lines, *(f"* {note}" for note in headline.notes)])


def headline_html(analysis: Analysis) -> str:
    """For a notebook."""
    return templates.get_template("notebook.html").render(headings=_HEADINGS, **_headline(analysis)._asdict())


def chart(analysis: Analysis, measure: Ratio | Quantile, *, by: Sequence[str]) -> "Figure":
    """The dashboard's figure, with the title and caption that its page would give it."""
    # Imported here, since it takes a second.
    from plotly.graph_objects import Figure

    canvas = Canvas(analysis)
    drawn = measure_chart(canvas, measure, by=by)
    caption = drawn.caption if drawn.points else f"Not measured. {measure.basis.needs}"
    subtitle = " ".join([caption, *map(str, analysis.notes), "; ".join(_asked(analysis))])
    plain = figure(drawn, canvas.palette)
    return Figure(plain).update_layout(
        template="none",
        title={
            "text": text(drawn.title),
            "subtitle": {"text": text(subtitle, len(subtitle))},
            "x": 0.01,
            "y": 1,
            "yanchor": "top",
            "pad": {"t": 14},
        },
        margin={"t": _ROOM_FOR_THE_TITLE + 20},
        height=plain["layout"]["height"] + _ROOM_FOR_THE_TITLE,
    )
