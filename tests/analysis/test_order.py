"""Whether the period mattered, and differences that allow for it."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.formula.api import mixedlm

from firststrike.analysis.compare.pairs import ADJUSTED, ONE_ORDER
from firststrike.reports.words.comparisons import compare
from tests.support.logs import analysis_of, said
from tests.support.studies import tries


def study(orders, *, practice):
    """Condition b saves 40 ms, and each later period `practice` ms."""
    rng, events, waits = np.random.default_rng(2), [], []
    for person, order in enumerate(orders):
        pace = rng.normal(400, 50)
        waits.append(
            [
                pace - 40 * (name == "b") - practice * period + rng.normal(0, 10)
                for period, name in enumerate(order)
            ]
        )
        events += [
            said(f"p{person}", condition=name, latency_ms=wait)
            for name, wait in zip(order, waits[-1], strict=True)
        ]
    comparison = compare(analysis_of(events))
    return (
        comparison,
        {effect.metric: effect for effect in comparison.order_effects}.get("latency_mean"),
        waits,
    )


def test_two_periods_give_the_crossover_test_of_hills_and_armitage_by_scipy_on_the_logs_of_times():
    _, effect, waits = study(["ab"] * 7 + ["ba"] * 5 + ["a", "b"], practice=25)
    changes = np.diff(np.log(waits[:12])).ravel()
    expected = stats.ttest_ind(changes[:7], -changes[7:], equal_var=False)
    assert (effect.t, effect.df, effect.p) == approx((expected.statistic, expected.df, expected.pvalue))
    assert effect.sentence.startswith("The order mattered: mean wall time was 2")


def test_three_periods_recover_the_planted_slope():
    _, effect, _ = study(["abc", "bca", "cab", "cba", "acb", "bac"] * 3, practice=25)
    assert effect.low < -25 < effect.high < -15


def test_a_difference_between_conditions_is_no_effect_of_order():
    _, effect, _ = study(["ab"] * 9 + ["ba"] * 3, practice=0)
    assert effect.sentence.startswith("There is no clear sign")


def test_one_order_for_everyone_is_called_confounded():
    comparison, effect, _ = study(["ab"] * 8, practice=25)
    assert (effect.p, [note.code for note in comparison.notes]) == (None, ["one_order"])


def test_a_study_between_subjects_has_no_order():
    assert study(["a", "b"] * 4, practice=0)[0].order_effects == []


def test_interleaved_conditions_have_no_periods():
    comparison, effect, _ = study(["abab"] * 8, practice=0)
    assert (effect, comparison.notes) == (None, [])


def row_of(comparison, metric="latency_mean", level="b"):
    return next(row for row in comparison.rows if (row.metric, row.condition) == (metric, level))


@pytest.mark.parametrize(
    "orders",
    [
        ["ab"] * 16 + ["ba"] * 4,
        ["ab"] * 30 + ["ba"] * 30,
        ["abc"] * 24 + ["bca", "cab", "cba"] * 10,
    ],
    ids=["16 and 4", "balanced", "three conditions"],
)
def test_the_adjusted_difference_and_its_error_are_those_of_statsmodels_mixed_model(orders):
    comparison, _, waits = study(orders, practice=60)
    frame = pd.DataFrame(
        [
            (person, name, period, waits[person][period])
            for person, order in enumerate(orders)
            for period, name in enumerate(order)
        ],
        columns=["person", "condition", "period", "wait"],
    )
    model = mixedlm("wait ~ condition + C(period)", frame, groups="person").fit()
    row = row_of(comparison)
    assert row.difference == approx(model.params["condition[T.b]"])
    # The model pools the orders' variances, and the jackknife doesn't.
    assert row.error == approx(model.bse["condition[T.b]"], rel=0.25)


def test_two_orders_give_scipys_welch_test_of_their_own_differences():
    comparison, _, waits = study(["ab"] * 16 + ["ba"] * 4, practice=60)
    changes = np.diff(waits).ravel()
    assert row_of(comparison).p == approx(stats.ttest_ind(changes[:16], changes[16:], equal_var=False).pvalue)


@pytest.mark.parametrize("orders", [["ab"] * 19 + ["ba"], ["ab"] * 16 + ["ba"] * 4 + ["a", "a", "b"]])
def test_a_lone_order_or_dropouts_still_leave_the_true_difference_in_the_interval(orders):
    row = row_of(study(orders, practice=200)[0])
    assert (row.low < -40 < row.high, row.difference) == (True, approx(-40, abs=15))


def practiced(**fields):
    """16 people have a first, and 4 have b. All get 3 of 10 in their first period and 7 in their second, or one more."""
    return [
        said(
            f"p{person}",
            condition=name,
            outcome="accept" if trial < 3 + 4 * period + (person >> period & 1) else "give_up",
            latency_ms=(900 - 500 * period) * (1 + (trial + person % 3 * period) / 50),
            **{field: values[trial % len(values)] for field, values in fields.items()},
        )
        for person, order in enumerate(["ab"] * 16 + ["ba"] * 4)
        for period, name in enumerate(order)
        for trial in range(10)
    ]


def test_practice_is_no_difference_between_conditions():
    row = row_of(compare(analysis_of(practiced())), "first_strike")
    # By hand: 0.8 × 75% + 0.2 × 35%, less the reverse.
    assert (row.value - row.baseline_value, row.difference) == approx((0.24, 0))


def test_practice_is_no_difference_between_medians():
    row = row_of(compare(analysis_of(practiced())), "latency_p50")
    assert row.value - row.baseline_value < -400
    assert (abs(row.difference) < 10, row.verdict.direction) == (True, "undecided")


def test_slices_are_adjusted_too():
    rows = compare(analysis_of(practiced(situation="xy")), by=["situation"]).rows
    assert [row.difference for row in rows if row.metric == "first_strike"] == approx([0, 0])


def test_two_stray_inputs_are_no_order_of_their_own():
    events = [
        e
        for n in range(19)
        for name in "ab"
        for e in tries(f"p{n}", 3 + n % 3 + 3 * (name == "b"), condition=name)
    ]
    strays = [said("x", condition="b", outcome="give_up"), said("x", condition="a", outcome="accept")]
    row = row_of(compare(analysis_of([*events, *strays])), "first_strike")
    assert (row.difference, ONE_ORDER in row.notes) == (approx(row.value - row.baseline_value), True)


def test_two_people_who_cross_over_cost_a_study_between_subjects_no_test():
    events = [
        said(f"{name}{n}", condition=name, latency_ms=wait + n + k)
        for name, wait in (("a", 300), ("b", 500))
        for n in range(20)
        for k in range(4)
    ]
    strays = [said(who, condition=name, latency_ms=400) for who, name in (("a0", "b"), ("b0", "a"))] * 2
    assert row_of(compare(analysis_of([*events, *strays])), "latency_p50").verdict.direction == "higher"


def test_skipped_tasks_count_in_the_period_that_they_were_assigned_to(server):
    tasks = [{"id": f"t{n}", "goal": "g"} for n in range(4)]
    study = server.new_study(design={"kind": "within", "conditions": ["a", "b"]}, tasks=tasks)
    for person in map(str, range(8)):
        for step in study.send("enrollments", {"participant": person})["steps"]:
            done = step["tasks"][step["condition"] == "b" :]
            study.post(
                [said(person, condition=step["condition"], task=t["id"], outcome="accept") for t in done]
            )
        study.send("completions", {"participant": person})
    row = next(row for row in study.get("compare").json()["rows"] if row["metric"] == "first_strike")
    # By hand: everyone skips one of their two tasks in b.
    assert (row["difference"], ADJUSTED.text in row["notes"]) == (approx(-0.5), True)


def test_a_difference_that_cannot_be_tested_is_not_swayed_by_one_person_alone_in_their_order():
    # By hand, the medians are 100 and 110 ms. The lone person's waits would weigh half.
    waits = [(f"p{n}", name, ms) for n in range(5) for name, ms in (("a", 100), ("b", 110)) for _ in range(3)]
    waits += [("q", "b", 1110)] * 2 + [("q", "a", 100)] * 2
    events = [said(who, condition=name, latency_ms=ms) for who, name, ms in waits]
    row = next(row for row in compare(analysis_of(events), baseline="a").rows if row.metric == "latency_p50")
    assert (row.difference, row.p, row.is_adjusted) == (10, None, False)
