"""Whether a difference depends on the slice, against statsmodels and SciPy and in simulated studies."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm
from statsmodels.stats.multivariate import test_mvmean as hotelling

from firststrike import analyze
from firststrike.analysis.stats.arms import Arm, Side
from firststrike.analysis.stats.contrasts import equal_sums, gap_between
from tests.support.logs import said


def study(name_of, languages=("en", "de")):
    """Waits of ten people in each cell, where the large model gains more in English."""
    rng = np.random.default_rng(3)
    rows = [
        (name_of(n, model, language), n, model, language, rng.normal(300 + 9 * n, 25) - gain)
        for language in languages
        for model, gain in (("small", 0), ("large", 50 if language == "en" else 20))
        for n in range(10)
    ]
    frame = pd.DataFrame(rows, columns=["person", "n", "model", "language", "wait"])
    events = [
        said(row.person, latency_ms=row.wait, metadata={"model": row.model, "language": row.language})
        for row in frame.itertuples()
    ]
    found = analyze(events).compare(factor="metadata.model", by="metadata.language")
    return frame, found.filter(metric="latency_mean").to_dicts()


def gains(frame):
    waits = frame.pivot_table("wait", "n", ["model", "language"])
    return waits["large"] - waits["small"]


def test_a_two_by_two_within_people_is_statsmodels_repeated_measures_anova():
    frame, rows = study(lambda n, *_: f"p{n}")
    expected = AnovaRM(frame, "wait", "person", ["model", "language"]).fit().anova_table.loc["model:language"]
    assert [rows[0][f"slices_{name}"] for name in ("f", "df1", "df2", "p")] == approx(list(expected))


def test_each_slices_difference_is_scipys_paired_t_test():
    frame, rows = study(lambda n, *_: f"p{n}")
    expected = {language: stats.ttest_1samp(own, 0).pvalue for language, own in gains(frame).items()}
    assert {row["metadata.language"]: row["p"] for row in rows} == approx(expected)


def test_a_two_by_two_between_people_has_the_f_of_statsmodels_anova():
    frame, rows = study(lambda *parts: str(parts))
    expected = anova_lm(ols("wait ~ model * language", frame).fit()).loc["model:language"]
    assert rows[0]["slices_f"] == approx(expected["F"])
    # Satterthwaite's degrees of freedom, by hand.
    variances = frame.groupby(["model", "language"])["wait"].var()
    assert rows[0]["slices_df2"] == approx(9 * variances.sum() ** 2 / (variances**2).sum())


def test_a_mixed_two_by_two_is_scipys_welch_test_of_each_persons_difference():
    frame, rows = study(lambda n, _, language: f"{language}{n}")
    own = gains(frame)
    assert rows[0]["slices_p"] == approx(stats.ttest_ind(own["en"], own["de"], equal_var=False).pvalue)


def test_three_slices_within_people_are_statsmodels_hotelling_test():
    frame, rows = study(lambda n, *_: f"p{n}", ("en", "de", "fr"))
    own = gains(frame)
    assert rows[0]["slices_p"] == approx(hotelling(own[["en", "de"]].sub(own["fr"], axis=0)).pvalue)


# For each slice, the people on its two sides.
DESIGNS = {
    "within": [(range(12), range(12))] * 2,
    "within, four slices": [(range(12), range(12))] * 4,
    "between": [(range(n, n + 8), range(n + 8, n + 16)) for n in (0, 16)],
    "condition by period": [(range(8), range(8, 16)), (range(8, 16), range(8))],
    "unequal slices": [(people, people) for people in (range(5), range(5, 15), range(15, 40))],
}


def significant_share(design, lift, studies):
    """People differ, each has their own response to each cell, and each does 10 to 39 negotiations in it."""
    rng, found = np.random.default_rng(7), 0

    def arm(people, skills, shift):
        tries = rng.integers(10, 40, len(people))
        chances = 1 / (1 + np.exp(-skills[people] - shift - rng.normal(0, 0.3, len(people))))
        return Side(Arm(np.array(people), rng.binomial(tries, chances).astype(float), tries.astype(float)))

    for _ in range(studies):
        skills = rng.normal(0.7, 0.7, 40)
        slices = [
            gap_between(arm(one, skills, -lift * (place == 0)), arm(other, skills, 0))
            for place, (one, other) in enumerate(DESIGNS[design])
        ]
        found += equal_sums(slices).p < 0.05
    return found / studies


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.simulation
def test_false_alarms_of_slices_are_2_to_7_percent_and_a_planted_dependence_is_found(design):
    alarms = significant_share(design, 0, 1000)
    print(design, alarms)
    assert 0.02 <= alarms <= 0.07
    assert significant_share(design, 3, 50) > 0.7
