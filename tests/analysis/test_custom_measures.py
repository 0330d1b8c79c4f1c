import pytest
from pytest import approx
from scipy import stats

from firststrike import Refusal, analyze
from tests.support.logs import said

COST = [{"key": "cost", "field": "metadata.cost", "label": "Cost", "better": "lower"}]


def study_of(*values, measures=COST):
    events = [said(f"p{n}", metadata={"cost": value}) for n, value in enumerate(values)]
    return analyze(events, measures=measures)


def cost(study):
    return study.report().filter(metric="custom.cost").row(0, named=True)


@pytest.mark.parametrize("values", [[0.0021, 0.0034, 0.0029, 0.0025, 0.0040], [-3, 1, -8, 2, 0]])
def test_the_mean_has_scipys_t_interval(values):
    row = cost(study_of(*values))
    assert (row["low"], row["high"]) == approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_what_is_no_number_is_left_out_and_counted():
    row = cost(study_of(1, "3", "n/a", None, 1e300))
    assert (row["value"], row["denominator"]) == (2, 2)
    assert "1 of 5 interactions have no value for it and are left out." in row["notes"]
    assert any(note.startswith("2 of 5 interactions have a value that isn't") for note in row["notes"])


@pytest.mark.parametrize(
    ("cells", "mean"),
    [(["0,5", "1.250,5"], 625.5), (["0.5", "1,250.5"], 625.5), (["0,250", "1,250"], 0.75), (["1,250"], None)],
)
def test_a_spreadsheets_commas_are_read_unless_they_could_be_either(cells, mean):
    study = study_of(*cells)
    assert cost(study)["value"] == cost(study.where(anonymous=True))["value"] == mean


def test_true_and_false_give_a_share_with_a_shares_interval():
    row = cost(study_of(True, True, True, True))
    assert (row["value"], row["high"], 0 < row["low"] < 1) == (1, 1, True)


def test_the_difference_is_scipys_paired_t_test():
    costs = {"small": [2, 3, 5, 4], "large": [5, 4, 9, 9]}
    events = [
        said(f"p{n}", metadata={"model": model, "cost": value})
        for model, values in costs.items()
        for n, value in enumerate(values)
    ]
    row = analyze(events, measures=COST).compare(factor="metadata.model").filter(metric="custom.cost")
    assert row["p"].item() == approx(stats.ttest_rel(costs["large"], costs["small"]).pvalue)


def test_the_anonymous_form_keeps_the_figure():
    study = study_of(1, 2, 6)
    assert cost(study.where(anonymous=True)) == cost(study)


@pytest.mark.parametrize(
    ("measures", "cause"),
    [([{"key": "a", "field": "text"}], "metadata.KEY"), (COST * 2, "two measures have the key")],
)
def test_a_bad_measure_is_refused(measures, cause):
    with pytest.raises(Refusal, match=cause):
        study_of(1, measures=measures)


def test_a_mistyped_field_is_told_the_nearest():
    row = cost(study_of(1, measures=[{"key": "cost", "field": "metadata.csot"}]))
    assert "The nearest is 'metadata.cost'." in row["notes"][0]
