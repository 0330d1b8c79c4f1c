"""Numbers as people type them into the forms of Scale-up and Plan."""

import pytest

from firststrike.errors import BadInput
from firststrike.reports.chapters import plan
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.words.typed_numbers import read_value
from tests.support.logs import analysis_of, said


@pytest.mark.parametrize(
    ("typed", "unit", "value"),
    [
        ("57%", "share", 0.57),
        ("57", "share", 0.57),
        ("1,000", "ms", 1000),
        ("1,5 sec", "ms", 1500),
        ("30", "duration", 30_000),
        ("1.234,5", "number", 1234.5),
    ],
)
def test_a_value_is_in_its_measures_own_unit(typed, unit, value):
    assert read_value(typed, unit=unit) == value


@pytest.mark.parametrize(
    ("typed", "unit"), [("", "ms"), ("1,2,3", "ms"), ("5%", "ms"), ("5 s", "share"), ("5 s", "attempts")]
)
def test_what_is_no_number_of_the_measure_is_refused(typed, unit):
    with pytest.raises(BadInput, match="is not a number of this measure"):
        read_value(typed, unit=unit)


def test_a_plan_takes_a_decimal_comma_but_no_unit():
    analysis = analysis_of([said(f"p{n}", latency_ms=100 + 10 * n) for n in range(6)])

    def planned(size):
        return plan.CHAPTER.build(Canvas(analysis, {"measure": "latency_mean", "size": size}))

    assert planned("12,5").plan.difference == 12.5
    assert planned("2 s").refusal.startswith("The difference must be a number above 0")
