import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests

from firststrike import Refusal, analyze
from firststrike.analysis.compare.comparison import differences
from firststrike.analysis.measures.catalog import ratio
from firststrike.analysis.stats.differences import design_of, difference
from firststrike.analysis.stats.intervals import ClusteredRatio
from tests.support.logs import said, select

WAITS = {
    "a": [110, 140, 90, 200, 170, 130],
    "b": [150, 150, 120, 260, 160, 190],
    "c": [100, 150, 95, 190, 180, 120],
}
# How many people are in the first condition only, in both, and in the second only.
DESIGNS = {
    "within": (0, 12, 0),
    "between": (10, 0, 10),
    "mixed": (6, 8, 6),
    "unequal": (5, 0, 25),
    "unequal mixed": (2, 4, 24),
}


def waits(name_of):
    events = [
        said(name_of(condition, n), condition=condition, latency_ms=wait + jitter)
        for condition, values in WAITS.items()
        for n, wait in enumerate(values)
        for jitter in (-5, 5)
    ]
    rows, _ = differences(select(events), baseline="a", measures=[ratio("latency_mean")])
    return rows


def test_a_balanced_within_subject_study_is_scipys_paired_t_test():
    rows = waits(lambda _, n: f"p{n}")
    for row in rows:
        expected = stats.ttest_rel(WAITS[row.condition], WAITS["a"])
        assert (row.design, row.p, row.low, row.high) == approx(
            ("within", expected.pvalue, *expected.confidence_interval())
        )
    assert [row.p_holm for row in rows] == approx(multipletests([row.p for row in rows], method="holm")[1])


def test_separate_arms_are_scipys_welch_test():
    row = waits(lambda condition, n: f"{condition}{n}")[0]
    assert (row.design, row.p) == approx(
        ("between", stats.ttest_ind(WAITS["b"], WAITS["a"], equal_var=False).pvalue)
    )


def test_a_balanced_study_has_scipys_t_and_df_and_cohens_dz_by_hand():
    row, gaps = waits(lambda _, n: f"p{n}")[0], np.subtract(WAITS["b"], WAITS["a"])
    expected = stats.ttest_rel(WAITS["b"], WAITS["a"])
    assert (row.t, row.df, row.effect_size) == approx((expected.statistic, 5, gaps.mean() / gaps.std(ddof=1)))


def test_separate_arms_have_welchs_t_and_df_and_cohens_d_by_hand():
    row = waits(lambda condition, n: f"{condition}{n}")[0]
    expected = stats.ttest_ind(WAITS["b"], WAITS["a"], equal_var=False)
    pooled = np.sqrt((np.var(WAITS["a"], ddof=1) + np.var(WAITS["b"], ddof=1)) / 2)
    assert (row.t, row.df, row.effect_size) == approx(
        (expected.statistic, expected.df, row.difference / pooled)
    )


def timed(**settings):
    events = [
        said(f"p{n}", condition=condition, latency_ms=wait + jitter, parse_ms=wait / (n + 2))
        for condition, values in WAITS.items()
        for n, wait in enumerate(values)
        for jitter in (-5, 5)
    ]
    return analyze(events, **settings).compare()


def test_medians_are_compared_as_numpy_takes_them():
    row = timed().filter(metric="latency_p50", condition="b").row(0, named=True)
    medians = [np.median([wait + jitter for wait in WAITS[name] for jitter in (-5, 5)]) for name in "ba"]
    assert row["difference"] == medians[0] - medians[1]
    assert row["low"] < row["difference"] < row["high"]


def test_a_percentile_with_too_few_values_beyond_it_is_not_tested():
    row = timed().filter(metric="latency_p95", condition="b").row(0, named=True)
    assert (row["p"], row["low"]) == (None, None)
    assert "too few values" in " ".join(row["notes"])


def test_the_primary_measures_are_corrected_together_as_statsmodels_does():
    rows = timed(primary=["latency_mean", "parse_mean"])
    primary = rows.drop_nulls("p_primary")
    assert primary["metric"].to_list() == ["latency_mean"] * 2 + ["parse_mean"] * 2
    assert primary["p_primary"].to_list() == approx(multipletests(primary["p"], method="holm")[1])


def test_a_primary_measure_that_does_not_exist_is_refused_with_the_nearest():
    with pytest.raises(Refusal, match="Did you mean first_strike"):
        timed(primary=["first_strik"])


def test_the_baseline_is_the_designs_first_condition_whichever_arrived_first():
    rows = timed(design={"kind": "within", "conditions": ["c", "a", "b"]})
    assert set(rows["condition"]) == {"a", "b"}


def test_a_difference_of_shares_stays_within_100_points():
    events = [
        said(person, condition=name, outcome="accept" if name in good else "give_up")
        for person, good in (("p", "b"), ("q", "b"), ("r", "ab"))
        for name in "ab"
    ]
    row = analyze(events).compare().filter(metric="first_strike").row(0, named=True)
    # By hand: 2/3 ± 4.303 × 1/3.
    assert (row["low"], row["high"]) == approx((2 / 3 - 4.3027 / 3, 1), abs=1e-4)


def significant_share(design, lift, studies):
    """People differ, each has their values response to each condition, and each does 10 to 39 negotiations."""
    rng, (first, both, second) = np.random.default_rng(7), DESIGNS[design]
    people, contrasts = np.arange(first + both + second), []
    for _ in range(studies):
        skill, arms = rng.normal(0.7, 0.7, len(people)), []
        for present, shift in ((people < first + both, lift), (people >= first, 0)):
            tries = rng.integers(10, 40, len(people)) * present
            hits = rng.binomial(tries, 1 / (1 + np.exp(-skill - shift - rng.normal(0, 0.3, len(people)))))
            arms.append(
                ClusteredRatio(hits.astype(float), tries.astype(float), np.zeros(len(people), np.intp), 1)
            )
        contrasts.append(difference(*arms))
    assert design_of(*arms) == design.replace("unequal mixed", "mixed").replace("unequal", "between")
    return np.mean([contrast.p < 0.05 for contrast in contrasts])


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.simulation
def test_false_alarms_are_3_to_8_percent_and_a_planted_difference_is_found(design):
    alarms = significant_share(design, 0, 5000)
    print(design, alarms)
    assert 0.03 <= alarms <= 0.08
    assert significant_share(design, 1.8, 200) > 0.8
