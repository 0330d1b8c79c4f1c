"""How often intervals hold a known truth, and tests cry wolf, in seeded simulated studies.

docs/intervals.md gives what these print.
"""

import math

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from firststrike import analyze
from tests.support.simulation import coverage, hits, p_values, quantile_at, ratio_in, sample_of

STUDIES = 4000
PEOPLE = (6, 12, 30)


@pytest.fixture(scope="module")
def real_people(data):
    return analyze(data / "voxelurn" / "events.jsonl.gz").report(by="participant")


def redrawn(real_people, metric, people, **query):
    tops, bottoms = real_people.filter(metric=metric).select("numerator", "denominator").to_numpy().T
    drawn = np.random.default_rng(people).integers(0, len(tops), (STUDIES, people))
    return sample_of(tops[drawn], bottoms[drawn], axes="study cluster", query=query), tops, bottoms


@pytest.mark.parametrize(("people", "least"), [(6, 0.92), (12, 0.90), (30, 0.86)])
@pytest.mark.simulation
def test_real_people_of_very_uneven_activity(real_people, people, least):
    held = {}
    for metric, unit in (("first_strike", "share"), ("path_length", "attempts")):
        sample, tops, bottoms = redrawn(real_people, metric, people)
        held[metric] = coverage(sample, ratio_in(unit), tops.sum() / bottoms.sum())
    print("voxelurn", people, held)
    assert min(held.values()) >= least


@pytest.mark.parametrize("people", PEOPLE)
@pytest.mark.simulation
def test_the_mean_of_real_peoples_own_values(real_people, people):
    sample, tops, bottoms = redrawn(real_people, "first_strike", people, weight="participant")
    held = coverage(sample, ratio_in("share"), np.mean(tops / bottoms))
    print("voxelurn, per person", people, held)
    assert 0.93 <= held <= 0.985


@pytest.mark.parametrize("people", PEOPLE)
@pytest.mark.simulation
def test_first_strike_of_people_who_do_5_to_19_negotiations(people):
    rng = np.random.default_rng(people)
    tries = rng.integers(5, 20, (STUDIES, people))
    sample = sample_of(rng.binomial(tries, rng.beta(6, 3, tries.shape)), tries, axes="study cluster")
    held = coverage(sample, ratio_in("share"), 2 / 3)
    print("first strike", people, held)
    assert 0.94 <= held <= (0.985 if people == 6 else 0.965)


@pytest.mark.parametrize(("sd", "least"), [(0.5, 0.94), (1.2, 0.885)])
@pytest.mark.parametrize("people", PEOPLE)
@pytest.mark.simulation
def test_path_length(people, sd, least):
    """The truth is E[1 / chance] = 1 + exp(−0.7 + sd² / 2)."""
    rng = np.random.default_rng(people)
    accepts = rng.integers(10, 30, (STUDIES, people))
    attempts = accepts + rng.negative_binomial(accepts, expit(rng.normal(0.7, sd, accepts.shape)))
    truth = 1 + math.exp(-0.7 + sd**2 / 2)
    held = coverage(sample_of(attempts, accepts, axes="study cluster"), ratio_in("attempts"), truth)
    print("path length", sd, people, held)
    assert least <= held <= 0.97


def waits(rng, shape, *, pace_sd):
    """Log-normal. Each person, on the second axis, has a pace, and 10 to 29 waits along the last."""
    paces = rng.normal(5.5, pace_sd, (*shape[:2], *[1] * (len(shape) - 1)))
    are_logged = np.arange(30) < rng.integers(10, 30, (*shape, 1))
    return np.where(are_logged, rng.lognormal(paces, 0.6, (*shape, 30)), np.nan)


@pytest.mark.parametrize("pace_sd", [0.3, 0.6])
@pytest.mark.parametrize("people", PEOPLE)
@pytest.mark.simulation
def test_log_normal_waits(people, pace_sd):
    sample = sample_of(
        waits(np.random.default_rng(people), (STUDIES, people), pace_sd=pace_sd), axes="study cluster n"
    )
    mean = coverage(sample, ratio_in("ms"), math.exp(5.5 + (pace_sd**2 + 0.6**2) / 2))
    median = coverage(sample, quantile_at(0.5), math.exp(5.5))
    print("waits", pace_sd, people, "mean", mean, "median", median)
    assert 0.93 <= mean <= 0.97
    assert 0.92 <= median <= 0.97


@pytest.mark.parametrize("share", [0.5, 0.95])
@pytest.mark.parametrize("design", ["within", "between"])
@pytest.mark.simulation
def test_false_alarms_between_percentiles(design, share):
    times = waits(np.random.default_rng(1), (1000, 12 if design == "within" else 24, 2), pace_sd=0.3)
    if design == "between":
        times[:, :12, 0] = times[:, 12:, 1] = np.nan
    alarms = np.mean(p_values(sample_of(times, axes="study cluster condition n"), quantile_at(share)) < 0.05)
    print("percentiles", design, share, alarms)
    assert 0.005 <= alarms <= 0.07


@pytest.mark.parametrize(("people", "step"), [(12, 250), (60, 100)])
@pytest.mark.simulation
def test_rounded_waits_raise_no_more_false_alarms_between_medians(people, step):
    times = np.round(waits(np.random.default_rng(1), (400, people, 2), pace_sd=0.3) / step) * step
    alarms = np.mean(p_values(sample_of(times, axes="study cluster condition n"), quantile_at(0.5)) < 0.05)
    print("rounded", people, step, alarms)
    assert alarms <= 0.05


def crossed(design, *, suits, tasks=10, lift=0):
    """24 people. Each parser suits each task in its own way, and neither is better on average but for the `lift`."""
    studies = 1000
    rng = np.random.default_rng(24)
    logits = rng.normal(0.7, 0.7, (studies, 24, 1, 1)) + rng.normal(0, 0.5, (studies, 1, tasks, 1))
    done = hits(rng, logits + rng.normal(0, suits, (studies, 1, tasks, 2)) + [0, lift])
    person, task, condition = np.indices(done.shape[1:])
    absent = {
        "within": False,
        "between": person % 2 != condition,
        "rotated": (person + task) % 2 != condition,
    }
    return np.where(absent[design], np.nan, done)


def winners(done):
    sample = sample_of(done, axes="study cluster task condition")
    return np.mean(p_values(sample, ratio_in("share")) < 0.05)


@pytest.mark.parametrize(
    ("design", "tasks"),
    [*(("within", tasks) for tasks in (2, 3, 4, 5, 10)), ("between", 4), ("rotated", 4)],
)
@pytest.mark.simulation
def test_parsers_that_suit_different_tasks_give_few_false_winners(design, tasks):
    alarms, power = (winners(crossed(design, suits=1, tasks=tasks, lift=lift)) for lift in (0, -1.6))
    alike = winners(crossed(design, suits=0, tasks=tasks, lift=-1.6))
    print("tasks", design, tasks, "false winners", alarms, "power", power, "on tasks that are alike", alike)
    assert alarms <= 0.065
    assert alike > 0.8 or tasks < 10


@pytest.mark.simulation
def test_tasks_that_suit_both_parsers_alike_make_the_test_cautious():
    alarms = winners(crossed("within", suits=0))
    print("tasks alike", alarms)
    assert alarms < 0.05


def winners_by_order(*, lift, by_period, rare=4):
    """Of 20 people, all but the `rare` have condition 0 first. Practice takes first strike from about 45% to 75%."""
    rng, periods = np.random.default_rng(16), np.array([[0, 1]] * (20 - rare) + [[1, 0]] * rare)
    logits = rng.normal(-0.2, 0.7, (2000, 20, 1)) + rng.normal(0, 0.3, (2000, 20, 2)) + 1.5 * periods
    sample = sample_of(hits(rng, logits + np.array([0, lift]), 20), 20, axes="study cluster condition")
    rows = sample.interactions.with_columns(
        period=(pl.col("cluster") >= 20 - rare).cast(int) ^ pl.col("condition")
    )
    return np.mean(p_values(sample.of(rows), ratio_in("share"), by_period=by_period) < 0.05)


@pytest.mark.simulation
def test_practice_in_unbalanced_orders_gives_few_false_winners():
    alarms, power = (winners_by_order(lift=lift, by_period=True) for lift in (0, 1))
    unadjusted = winners_by_order(lift=0, by_period=False)
    print("order: false winners", alarms, "power", power, "unadjusted", unadjusted)
    assert alarms <= 0.065 < 0.5 < min(power, unadjusted)


@pytest.mark.parametrize("rare", [1, 2, 3])
@pytest.mark.simulation
def test_an_order_that_hardly_anyone_had_gives_no_more(rare):
    assert winners_by_order(lift=0, by_period=True, rare=rare) <= 0.05


@pytest.mark.simulation
def test_a_share_over_people_and_tasks():
    rng = np.random.default_rng(10)
    done = hits(rng, rng.normal(0, 0.7, (STUDIES, 24, 1)) + rng.normal(0, 1, (STUDIES, 1, 10)))
    held = coverage(sample_of(done, axes="study cluster task"), ratio_in("share"), 0.5)
    print("share over tasks", held)
    assert 0.93 <= held <= 0.97
