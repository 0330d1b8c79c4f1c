import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from tests.support.logs import negotiation, rows_of, said


def shares(counts):
    return [
        said(f"p{person}", outcome="accept" if turn < hits else "give_up")
        for person, (hits, total) in enumerate(counts)
        for turn in range(total)
    ]


def wilson_with_t(share, size, clusters):
    """statsmodels' Wilson interval, at the level whose z is our t."""
    return proportion_confint(
        share * size, size, 2 * stats.norm.sf(stats.t.ppf(0.975, clusters - 1)), "wilson"
    )


def test_a_share_uses_the_effective_size():
    # Leaving each out of 15/30 gives 14/20, 10/20, 6/20: V = 2/3 × 0.08, so the size is 0.25 / V = 4.6875.
    row = rows_of(shares([(1, 10), (5, 10), (9, 10)]))["first_strike"]
    assert (row.low, row.high) == approx(wilson_with_t(0.5, 4.6875, 3))
    assert row.clusters == 3


@pytest.mark.parametrize("hits", [0, 3, 10])
def test_a_share_with_no_variance_uses_the_full_size(hits):
    row = rows_of(shares([(hits, 10)] * 5))["first_strike"]
    assert (row.low, row.high) == approx(wilson_with_t(hits / 10, 50, 5))


def test_a_mean_of_one_value_each_is_scipys_t_interval():
    ratings = [2, 3, 3, 4, 2, 4]
    row = rows_of([said(f"p{i}", speed_rating=rating) for i, rating in enumerate(ratings)])["speed_rating"]
    assert (row.low, row.high, row.df) == approx((*stats.ttest_1samp(ratings, 0).confidence_interval(), 5))


def test_a_mean_wait_with_no_skew_is_symmetric_on_its_log():
    waits = [100, 120, 140, 160, 180]
    row = rows_of([said(f"p{i}", latency_ms=wait) for i, wait in enumerate(waits)])["latency_mean"]
    factor = math.exp(stats.t.ppf(0.975, 4) * stats.sem(waits) / 140)
    assert (row.low, row.high) == approx((140 / factor, 140 * factor))


def test_path_length_is_on_the_log_of_its_excess_with_johnsons_term_for_scipys_skew():
    lengths = [1, 2, 2, 3, 5]
    row = rows_of([e for i, length in enumerate(lengths) for e in negotiation(length, f"p{i}")])[
        "path_length"
    ]
    t, error = stats.t.ppf(0.975, 4), stats.sem(lengths) / 1.6
    skew = stats.skew(lengths) / math.sqrt(5) * (2 * 1.96**2 + 1) / 6
    expected = 1 + 1.6 * math.exp(-t * error), 2.6, 1 + 1.6 * math.exp((t + skew) * error)
    assert (row.low, row.value, row.high) == approx(expected)


UNEVEN = [(60, 70), (1, 10), (5, 10), (3, 10)]


def test_uneven_people_have_fewer_degrees_of_freedom():
    # By hand, from shares of 0.4, 0.4, 0.1 and 0.1: Σw² = 0.34 and Σw⁴ = 0.0514.
    carriers = 0.34**2 / 0.0514
    assert rows_of(shares([(9, 40), (20, 40), (0, 10), (1, 10)]))["first_strike"].df == approx(
        1.25 * carriers - 1
    )


def test_uneven_activity_says_what_the_people_are_worth_and_gives_their_own_mean():
    row = rows_of(shares(UNEVEN))["first_strike"]
    # By hand: the shares are 0.7 and three of 0.1, so Σw² = 0.52.
    assert (row.effective_clusters, row.per_person) == approx((1 / 0.52, (6 / 7 + 0.9) / 4))
    assert "these 4 are worth about 1.9 people" in " ".join(map(str, row.notes))


def test_even_activity_has_no_second_figure():
    row = rows_of(shares([(1, 10), (5, 12), (9, 9)]))["first_strike"]
    assert (row.per_person, row.has_note("uneven")) == (None, False)


def test_a_quantile_has_woodruffs_interval():
    waits = [float(n * n) for n in range(40)]
    row = rows_of([said(f"p{i}", latency_ms=wait) for i, wait in enumerate(waits)])["latency_p50"]
    # One value a person: V = 0.25 / 39, so the effective size is 39.
    assert (row.low, row.high) == approx(tuple(np.quantile(waits, wilson_with_t(0.5, 39, 40))))


def test_a_rating_stays_on_its_scale():
    row = rows_of([said("p", speed_rating=5), said("q", speed_rating=1)])["speed_rating"]
    assert (row.low, row.high) == (1, 5)


@pytest.mark.parametrize(
    ("counts", "key", "note"),
    [
        ([(3, 5)], "first_strike", "at least two"),
        ([(2, 2), (2, 2)], "path_length", "least that it can be"),
        ([(2, 3), (0, 3)], "attempts_per_success", "whole denominator"),
    ],
)
def test_an_undefined_interval_is_null_with_a_note(counts, key, note):
    row = rows_of(shares(counts))[key]
    assert row.value is not None
    assert (row.low, row.high) == (None, None)
    assert note in " ".join(map(str, row.notes))
