"""Tests that are read after every person. docs/intervals.md gives what the simulations print."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import integrate, stats

from firststrike.analysis.stats.anytime import BEFORE_THE_PLANNED_SIZE, FINAL, OPEN_ENDED
from firststrike.analysis.stats.arms import one_group
from firststrike.analysis.stats.differences import difference
from firststrike.analysis.stats.intervals import Spread, degrees_of
from tests.support.simulation import hits, intervals, ratio_in, sample_of

STUDIES, FIRST_LOOK = 2000, 6
KINDS = [(design, is_even) for design in ("within", "between") for is_even in (True, False)]


@pytest.mark.parametrize(("t", "people"), [(3.5, 12), (4, 40), (-3.2, 200)])
def test_the_e_value_is_scipys_noncentral_t_averaged_over_a_normal_effect_size(t, people):
    def likelihood(effect):
        return stats.nct.pdf(t, people - 1, effect * np.sqrt(people)) * stats.norm.pdf(effect, scale=0.5)

    centre = t / np.sqrt(people)
    e = integrate.quad(likelihood, centre - 20 / people**0.75, centre + 20 / people**0.75)[0]
    p = OPEN_ENDED.p(1, f=t**2, df2=people - 1, clusters=people)
    assert p == approx(stats.t.pdf(t, people - 1) / e, rel=0.01)


@pytest.mark.parametrize("watch", [OPEN_ENDED, BEFORE_THE_PLANNED_SIZE])
def test_the_interval_ends_just_where_the_test_decides(watch):
    (reach,) = watch.reach(Spread(np.ones(1), np.array([17.3])), np.array([30]))
    assert watch.p(1, f=reach**2, df2=17.3, clusters=30) == approx(0.05)


def people_in(design, is_even, *, most, lift=0, studies=STUDIES):
    """Hits and tries by study, condition and person. An uneven person does from 1 to some hundreds, and else 20."""
    rng = np.random.default_rng(most)
    tries = (
        np.full((studies, 1, most), 20) if is_even else np.ceil(rng.lognormal(2.3, 1.2, (studies, 1, most)))
    )
    meets = np.arange(most) % 2 == np.array([[0], [1]]) if design == "between" else np.ones((2, most), bool)
    tries = (tries * meets).astype(int)
    logits = rng.normal(0, 0.7, (studies, 1, most)) + rng.normal(0, 0.3, (studies, 2, most))
    return hits(rng, logits + np.array([[0], [lift]]), tries), tries.astype(float)


def t_after(people, tops, bottoms, design):
    """The product's t and its degrees, for every study at once. A test below holds it to the product."""
    tops, bottoms = tops[..., :people], bottoms[..., :people]
    top, bottom = tops.sum(-1, keepdims=True), bottoms.sum(-1, keepdims=True)
    shifts, shares = (top - tops) / (bottom - bottoms) - top / bottom, (bottoms / bottom) ** 2
    if design == "within":
        shifts, shares = np.diff(shifts, axis=1), shares.sum(1, keepdims=True)
    counts = (shares > 0).sum(-1).astype(float)
    variances = ((shifts**2).sum(-1) - shifts.sum(-1) ** 2 / counts) * (counts - 1) / counts
    degrees = degrees_of(shares.sum(-1) ** 2 / (shares**2).sum(-1), counts)
    variance = variances.sum(1) + 1e-30
    t = np.diff(top / bottom, axis=1).ravel() / np.sqrt(variance)
    return t, variance**2 / (variances**2 / degrees + 1e-70).sum(1)


@pytest.mark.parametrize(("design", "is_even"), KINDS)
def test_the_simulations_t_is_the_products(design, is_even):
    tops, bottoms = people_in(design, is_even, most=25, studies=1)
    expected = difference(*(one_group(tops[0, side], bottoms[0, side]) for side in (1, 0)))
    assert np.ravel(t_after(25, tops, bottoms, design)) == approx([expected.t, expected.df])


def decided(studies, design, looks, watch):
    """For each study, whether any of these looks named a winner."""
    ever = False
    for people in looks:
        t, degrees = t_after(people, *studies, design)
        ever |= np.abs(t) > watch.reach(Spread(np.ones(len(t)), degrees), np.full(len(t), people))
    return ever


@pytest.mark.parametrize(("design", "is_even"), KINDS)
@pytest.mark.simulation
def test_reading_after_every_person_gives_at_most_5_percent_false_winners(design, is_even):
    alarms = decided(people_in(design, is_even, most=400), design, range(FIRST_LOOK, 401), OPEN_ENDED).mean()
    better = people_in(design, is_even, most=100, lift=0.92)
    power = [decided(better, design, range(FIRST_LOOK, last + 1), OPEN_ENDED).mean() for last in (20, 100)]
    gap = np.diff(better[0].sum((0, 2)) / better[1].sum((0, 2)))
    print("open", design, "even" if is_even else "uneven", alarms, "power at 20 and 100", power, "for", gap)
    assert alarms <= 0.05
    assert power[0] > 0.5 or design == "between" or not is_even


@pytest.mark.parametrize(
    ("design", "is_even", "lift"),
    [("within", True, 0.35), ("within", False, 0.7), ("between", True, 0.8), ("between", False, 1.7)],
)
@pytest.mark.simulation
def test_a_planned_study_that_is_read_all_along_keeps_its_level_and_its_power(design, is_even, lift):
    def winners(lift):
        studies = people_in(design, is_even, most=40, lift=lift, studies=5 * STUDIES)
        final = decided(studies, design, [40], FINAL)
        return (
            final | decided(studies, design, range(FIRST_LOOK, 40), BEFORE_THE_PLANNED_SIZE)
        ).mean(), final.mean()

    (alarms, _), (power, power_unread) = winners(0), winners(lift)
    print("planned", design, "even" if is_even else "uneven", alarms, "power", power, "unread", power_unread)
    assert alarms <= 0.06
    assert 0.5 < power_unread < 0.95


@pytest.mark.simulation
def test_a_criterion_that_is_exactly_met_is_seldom_decided_however_often_it_is_checked():
    tops, _ = people_in("within", True, most=400, studies=1000)
    sample, ever = sample_of(tops[:, 0], 20, axes="study cluster"), False
    for people in np.unique(np.geomspace(FIRST_LOOK, 400, 60).round()):
        so_far = sample.of(sample.interactions.filter(pl.col("cluster") < people))
        low, high = intervals(so_far, ratio_in("share"), watch=OPEN_ENDED)
        ever |= (low > 0.5) | (high < 0.5)
    print("criteria", ever.mean())
    assert ever.mean() <= 0.05
