"""How many people does the full study need?"""

import math
from collections.abc import Mapping
from typing import Any

from firststrike.analysis.compare.pilot import Kind
from firststrike.analysis.measures.estimate import estimate
from firststrike.analysis.stats.effect_sizes import POWER
from firststrike.errors import BadInput, quoted
from firststrike.model.numbers import read_number
from firststrike.reports.chapters.chapter import Chapter, Content, MeasureChoice, Section
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Mark, Plot, Point
from firststrike.reports.words.planning import LARGEST_EFFECT, SizePlan, plan
from firststrike.reports.words.summary import leading_measures
from firststrike.reports.words.typed_numbers import TYPED_IN

_DESIGNS: dict[str, Kind] = {"within": "within", "between": "between"}
_MEDIUM_EFFECT = "0.5"


class Planning(Content):
    """The form as it stands, and its plan or else why there is none. With no `choice`, it is for an effect size."""

    choice: MeasureChoice | None = None
    plan: SizePlan | None = None
    refusal = ""

    def __init__(self, canvas: Canvas) -> None:
        analysis, asked = canvas.analysis, canvas.choices
        values = {row.metric: row.value for row in estimate(analysis.sample) if row.value is not None}
        self.has_a_pilot = bool(values)
        self.power = asked.get("power") or f"{POWER * 100:g}"
        try:
            if self.has_a_pilot and "effect_size" not in asked:
                aim = self._from_the_pilot(canvas, values)
            else:
                self.size = asked.get("effect_size") or _MEDIUM_EFFECT
                aim = {"effect_size": _number(self.size, "The effect size", under=LARGEST_EFFECT)}
            power = _number(self.power, "The power", above=5, under=100) / 100
            self.plan = plan(analysis, **aim, power=power, design=_DESIGNS.get(asked.get("design", "")))
        except BadInput as refusal:
            self.refusal = refusal.message
        else:
            self.sections = [Section(charts=[_curve(self.plan)])]

    def _from_the_pilot(self, canvas: Canvas, values: Mapping[str, float]) -> dict[str, Any]:
        """Until a difference is typed, it takes ten points, or a tenth of the measure's value."""
        analysis, asked = canvas.analysis, canvas.choices
        keys = dict.fromkeys([*(measure.key for measure in leading_measures(analysis)), *values])
        measure = analysis.measures[asked["measure"] if asked.get("measure") in keys else next(iter(keys))]
        self.choice = MeasureChoice("Measure", [analysis.measures[key] for key in keys], measure)
        unit, step = TYPED_IN.get(measure.unit, ("", 1))
        self.unit = unit.replace("%", "percentage points")
        tenth = float(f"{abs(values[measure.key] or 1) / 10 / step:.2g}")
        self.suggested = "10" if measure.unit == "share" else f"{tenth:g}"
        lowest, highest = measure.limits_for(analysis.settings)
        # A difference that was typed for a measure in another unit, and then left alone, is not meant for this one.
        was_in, _, was = asked.get("was", "").partition(" ")
        typed = asked.get("size", "")
        self.size = "" if was_in != measure.unit and typed == was else typed
        size = _number(self.size or self.suggested, "The difference", under=(highest - lowest) / step)
        return {"measure": measure.key, "difference": size * step}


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
    lead="How many people does it take to find a difference between two conditions?",
    entry="Design",
    applies=lambda _: True,
    build=Planning,
    can_split=False,
)
