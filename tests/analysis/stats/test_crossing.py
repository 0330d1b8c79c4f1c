"""Tasks as a second source of chance, against statsmodels and hand arithmetic."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from firststrike import analyze
from tests.support.logs import said

PEOPLE = 12


def gains(tasks=8):
    """What each person saves on each task."""
    rng = np.random.default_rng(5)
    return 20 + rng.normal(0, 15, (PEOPLE, 1)) + rng.normal(0, 30, tasks) + rng.normal(0, 10, (PEOPLE, tasks))


def study_of(saved):
    return analyze(
        said(f"p{person}", task=f"t{task}", condition=name, latency_ms=500 + gain * (name == "b"))
        for (person, task), gain in np.ndenumerate(saved)
        for name in "ab"
    )


def row_of(study):
    return study.compare().filter(metric="latency_mean").row(0, named=True)


def says_so(row):
    return any("and the tasks" in note for note in row["notes"])


@pytest.mark.parametrize("tasks", [2, 4, 8])
def test_the_variance_is_by_people_plus_by_tasks_less_by_pairs_from_statsmodels_sums_of_squares(tasks):
    saved = gains(tasks)
    frame = pd.DataFrame(
        [(*place, gain) for place, gain in np.ndenumerate(saved)], columns=["p", "t", "gain"]
    )
    squares = anova_lm(ols("gain ~ C(p) + C(t)", frame).fit())
    variance = (squares["mean_sq"]["C(p)"] + squares["mean_sq"]["C(t)"] - saved.var(ddof=1)) / saved.size
    variance = max(variance, *squares["mean_sq"][["C(p)", "C(t)"]] / saved.size)
    row = row_of(study_of(saved))
    assert (row["t"], row["df"]) == approx((saved.mean() / np.sqrt(variance), tasks - 1))
    assert says_so(row)


@pytest.mark.parametrize(("tasks", "over"), [(8, "participants"), (1, "auto")])
def test_fixed_tasks_give_scipys_paired_test(tasks, over):
    saved = gains(tasks)
    row = row_of(study_of(saved).where(over=over))
    assert (row["p"], says_so(row)) == (approx(stats.ttest_1samp(saved.mean(axis=1), 0).pvalue), False)


def test_a_lead_on_a_few_varied_tasks_is_said_to_be_only_that():
    row = row_of(study_of(gains(5)))
    assert row["verdict"] == "undecided"
    assert row["sentence"].endswith(
        "On these tasks a was clearly ahead, but they are too few or too varied to say more."
    )


def test_a_single_figure_holds_five_tasks_fixed():
    assert study_of(gains(5)).report().filter(metric="latency_mean")["df"].item() == PEOPLE - 1


def test_with_equal_amounts_the_weighting_changes_nothing():
    study = study_of(gains())
    assert row_of(study.where(weight="participant"))["p"] == approx(row_of(study)["p"])


def test_a_reports_interval_allows_for_tasks_only_in_groups_that_have_six():
    study = study_of(gains())
    whole, by_task = (
        study.report(by=by).filter(metric="latency_mean").row(0, named=True) for by in (None, "task")
    )
    assert [(row["df"], says_so(row)) for row in (whole, by_task)] == [(7, True), (PEOPLE - 1, False)]


def test_a_test_of_slices_allows_for_tasks_as_the_test_of_each_pairs_difference_does():
    one, other = gains(), gains()[::-1, ::-1] * 0.3
    events = [
        said(
            f"p{person}",
            task=f"t{task}",
            condition=name,
            session=place,
            latency_ms=500 + gain * (name == "b"),
        )
        for place, saved in (("one", one), ("other", other))
        for (person, task), gain in np.ndenumerate(saved)
        for name in "ab"
    ]
    sliced = analyze(events).compare(by="session").filter(metric="latency_mean").row(0, named=True)
    assert sliced["slices_p"] == approx(row_of(study_of(one - other))["p"])
