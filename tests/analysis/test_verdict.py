"""What a p decides. The cases are by hand."""

import pytest

from firststrike.analysis.compare.verdict import Verdict, verdict_of
from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.stats.anytime import FINAL
from firststrike.analysis.stats.differences import Contrast


@pytest.mark.parametrize(
    ("difference", "p", "p_alone", "direction", "is_lost"),
    [
        (2, 0.049, 0.01, "higher", False),
        (-2, 0.049, 0.049, "lower", False),
        (2, 0.05, 0.025, "undecided", True),
        (2, 0.1, 0.05, "undecided", False),
        (2, None, None, "undecided", False),
    ],
)
def test_a_verdict_goes_by_the_corrected_p(difference, p, p_alone, direction, is_lost):
    verdict = Verdict(difference=difference, p=p, p_alone=p_alone)
    assert (verdict.direction, verdict.is_lost_to_correction) == (direction, is_lost)


@pytest.mark.parametrize(
    ("measure", "p", "judgment"),
    [("first_strike", 0.01, "better"), ("path_length", 0.01, "worse"), ("first_strike", 0.2, None)],
)
def test_higher_is_better_only_for_some_measures(measure, p, judgment):
    assert Verdict(difference=1, p=p, p_alone=p).judgment(BY_KEY[measure].better) == judgment


def test_a_p_with_no_t_is_no_test():
    assert not verdict_of(Contrast(difference=0, p=1), FINAL, clusters=50).is_tested


@pytest.mark.parametrize(("people", "p"), [(5, None), (6, 2 / 64), (10, 2 / 1024)])
def test_people_who_all_differ_by_the_same_amount_get_the_sign_test(people, p):
    assert verdict_of(Contrast(difference=1, unanimous=people), FINAL, clusters=people).p == p
