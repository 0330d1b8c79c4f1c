"""How many people does the full study need?"""

import math

from firststrike.analysis.compare.pilot import Kind
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.errors import BadInput, quoted
from firststrike.model.numbers import read_number
from firststrike.reports.chapters.chapter import Chapter, Content, MeasureChoice, Section
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Mark, Plot, Point
from firststrike.reports.words.planning import POWER, SizePlan, plan
from firststrike.reports.words.summary import leading_measures
from firststrike.reports.words.typed_numbers import TYPED_IN

_DESIGNS: dict[str, Kind] = {"within": "within", "between": "between"}


class Planning(Content):
    """The form as it stands, and its plan or else why there is none. With no measure to choose, there is no form."""

    choice: MeasureChoice | None = None
    plan: SizePlan | None = None
    refusal = ""

    def __init__(self, canvas: Canvas) -> None:
        analysis, asked = canvas.analysis, canvas.choices
        rows = {row.metric: row for row in estimate(analysis.sample) if row.value is not None}
        measures = list(
            dict.fromkeys([*leading_measures(analysis), *(analysis.measures[key] for key in rows)])
        )
        if not measures:
            return
        measure = next((offered for offered in measures if offered.key == asked.get("measure")), measures[0])
        self.choice = MeasureChoice("Measure", measures, measure)
        unit, step = TYPED_IN.get(measure.unit, ("", 1))
        self.unit = unit.replace("%", "percentage points")
        # A size that was typed for another measure is in another unit.
        is_for_it = asked.get("sized", measure.key) == measure.key
        self.size = (is_for_it and asked.get("size")) or _suggested(measure, rows[measure.key], step=step)
        self.power = asked.get("power") or f"{POWER * 100:g}"
        lowest, highest = measure.limits_for(analysis.settings)
        try:
            self.plan = plan(
                analysis,
                measure=measure.key,
                difference=_number(self.size, "The difference", under=(highest - lowest) / step) * step,
                power=_number(self.power, "The power", above=5, under=100) / 100,
                design=_DESIGNS.get(asked.get("design", "")),
            )
        except BadInput as refusal:
            self.refusal = refusal.message
        else:
            self.sections = [Section(charts=[_curve(self.plan)])]


def _suggested(measure: Ratio | Quantile, row: Row, *, step: float) -> str:
    """Ten points, or a tenth of the value."""
    return "10" if measure.unit == "share" else f"{float(f'{abs(row.value or 1) / 10 / step:.2g}'):g}"


def _number(typed: str, name: str, *, above: float = 0, under: float) -> float:
    value, unit = read_number(typed) or (math.nan, "")
    if unit or not above < value < under:
        limit = f" and under {under:g}" if math.isfinite(under) else ""
        raise BadInput("bad_form", f"{name} must be a number above {above:g}{limit}, not {quoted(typed)}.")
    return value


def _curve(planned: SizePlan) -> Chart:
    marks = [Mark("y", planned.power, f"{planned.power * 100:g}% power")]
    if planned.participants:
        marks.append(Mark("x", planned.participants, f"{planned.participants:,} needed"))
    points = [Point(series=None, x=step.participants, value=step.power) for step in planned.curve]
    return Chart(
        key="power",
        title="Power",
        caption="The chance that a study of each size finds the difference, if it is really there.",
        plot=Plot(
            "line", points, f"{planned.unit.capitalize()} in all", "Power", "share", has_own_series=True
        ),
        marks=marks,
    )


CHAPTER = Chapter(
    slug="plan",
    title="Plan",
    lead="Take the data so far as a pilot: how many people does it take to find a difference between two conditions?",
    entry="Design",
    applies=lambda canvas: not canvas.analysis.sample.interactions.is_empty(),
    build=Planning,
    can_split=False,
)
