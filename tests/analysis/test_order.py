"""Whether the period mattered."""

import numpy as np
from pytest import approx
from scipy import stats

from firststrike.reports.words.comparisons import compare
from tests.support.logs import analysis_of, said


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


def test_two_periods_give_the_crossover_test_of_hills_and_armitage_by_scipy_whoever_dropped_out():
    _, effect, waits = study(["ab"] * 7 + ["ba"] * 5 + ["a", "b"], practice=25)
    changes = np.diff(waits[:12]).ravel()
    expected = stats.ttest_ind(changes[:7], -changes[7:], equal_var=False)
    assert (effect.difference, effect.t, effect.df, effect.p) == approx(
        ((changes[:7].mean() + changes[7:].mean()) / 2, expected.statistic, expected.df, expected.pvalue)
    )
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
