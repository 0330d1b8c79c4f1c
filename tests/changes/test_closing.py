"""When a study is open, and what that does to its verdicts."""

import json

import pytest
from playwright.sync_api import expect
from pytest import approx
from scipy import stats

from firststrike import analyze, open_study
from tests.support.logs import said
from tests.support.pages import page_of, words
from tests.support.studies import group, tries

OLD, NEW = [3, 5, 7], [5, 7, 8]
# SciPy gives p = 0.02 for these, which an open study can't trust.
BORDERLINE = [*group("old", OLD), *group("new", NEW)]
WITHIN = {"kind": "within", "conditions": ["a", "b"]}


def first_strike(study, **params):
    return next(
        row for row in study.get("compare", **params).json()["rows"] if row["metric"] == "first_strike"
    )


def is_open(study, **params):
    return study.get("compare", **params).json()["interim"]


def in_both(people):
    return [event for n in people for name in "ab" for event in tries(f"p{n}", n % 5, condition=name)]


def test_an_open_study_keeps_the_ordinary_p_but_does_not_go_by_it(study):
    study.post(BORDERLINE)
    row = first_strike(study)
    assert row["p"] == approx(stats.ttest_ind(NEW * 4, OLD * 4, equal_var=False).pvalue)
    assert (row["p"] < 0.05 < row["p_anytime"], row["low"] > 0, row["verdict"]) == (True, True, "undecided")
    assert row["sentence"].startswith("Too early to tell")


def test_its_pages_show_the_interval_that_goes_with_the_verdict(study):
    study.post(BORDERLINE)
    assert "Too early to tell: going by 24 participants, new could be anywhere from" in words(page_of(study))
    chart = page_of(study, "compare").select_one("#forest-share table")
    assert "+16.7 pt−" in words(chart)


def test_a_large_difference_is_clear_already(study):
    study.post([*group("old", [1, 2, 3]), *group("new", [7, 8, 9])])
    row = first_strike(study)
    assert (row["verdict"], row["sentence"][:14]) == ("higher", "Clear already:")


def test_the_button_closes_the_study_and_gives_the_final_test(study, tab):
    study.post(BORDERLINE)
    page = tab.open(study.url)
    page.get_by_role("link", name="Close the study").click()
    page.get_by_role("button", name="Close the study").click()
    page.get_by_role("button", name="Yes, go on").click()
    expect(page.locator("#close h2")).to_have_text("The study is closed")
    row = first_strike(study)
    assert (is_open(study), row["verdict"], row["p_anytime"]) == (False, "higher", None)


def test_a_closed_study_takes_late_events_and_those_who_come_back_but_nobody_new(server):
    study = server.new_study(design=WITHIN)
    study.send("enrollments", {"participant": "early"})
    study.send("", {"closed": True}, method="PATCH")
    assert study.send("enrollments", {"participant": "late"}, 409)["code"] == "study_closed"
    assert study.send("enrollments", {"participant": "early"})["participant"] == "early"
    assert study.post(said("early"))["stored"] == 1


@pytest.mark.parametrize(("planned", "is_interim"), [(7, True), (6, False)])
def test_a_study_ends_when_the_planned_number_have_met_every_condition(server, planned, is_interim):
    study = server.new_study(design=WITHIN | {"participants": planned})
    study.post([*in_both(range(6)), said("dropout", condition="a")])
    assert is_open(study) == is_interim


@pytest.mark.parametrize("anonymous", [False, True])
@pytest.mark.parametrize("is_late", [False, True])
def test_only_an_exclusion_before_the_last_data_leaves_a_place_to_fill(server, is_late, anonymous):
    study = server.new_study(design=WITHIN | {"participants": 6})
    study.post(in_both(range(6 if is_late else 5)))
    study.send("exclusions", {"participant": "p0", "reason": "careless"}, 201)
    if not is_late:
        study.post(in_both([5]))
    assert is_open(study, anonymous=anonymous) == (not is_late)


def test_an_imported_file_is_not_open_until_an_app_posts_too(install):
    install.run("import", "s", install.write("log.jsonl", "\n".join(map(json.dumps, BORDERLINE))))
    study = install.serve().study("s")
    assert (is_open(study), first_strike(study)["verdict"]) == (False, "higher")
    study.post(said("another", condition="old"))
    assert is_open(study)


def test_a_notebook_sees_a_live_study_as_open_and_its_bundle_as_a_file(study, tmp_path):
    study.post(BORDERLINE)
    (tmp_path / "bundle.zip").write_bytes(study.get("bundle.zip").content)
    live = open_study(study.slug, url=study.server.url, key=study.server.key)
    rows = (each.compare().filter(metric="first_strike") for each in (live, analyze(tmp_path / "bundle.zip")))
    assert [row["verdict"].item() for row in rows] == ["undecided", "higher"]


@pytest.mark.parametrize(("closed", "verdict"), [(False, "too_few_data"), (True, "not_met")])
def test_criteria_are_watched_alike(server, closed, verdict):
    study = server.new_study(criteria=[{"measure": "first_strike", "at_least": 0.63}], closed=closed)
    study.post(group("old", OLD))
    (row,) = study.get("scorecard").json()["rows"]
    assert (row["high"] < 0.63, row["verdict"]) == (True, verdict)
