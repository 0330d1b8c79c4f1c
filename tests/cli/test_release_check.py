"""`compare --check`, and what is said of a new version. Shares are by hand."""

import json

import pytest

from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.words.summary import Summary
from tests.support.logs import START, analysis_of, said
from tests.support.pages import page_of, words
from tests.support.studies import group, release

GOOD, POOR = [7, 8, 9], [5, 6, 7]
BY_VERSION = ("--factor", "parser_version")
WORSE_A = [*release("a1", GOOD, condition="a"), *release("a2", POOR, condition="a")]
TWO_PARSERS = [
    *release("1", GOOD, condition="a"),
    *release("1", POOR, condition="b"),
    *release("2", POOR, condition="a"),
    *release("2", GOOD, condition="b"),
]


def said_of(events):
    return [each.sentence for each in Summary(Canvas(analysis_of(events))).releases]


@pytest.mark.parametrize(
    ("events", "options", "status"),
    [
        ([*group("a", GOOD), *group("b", POOR)], (), 1),
        ([*group("a", POOR), *group("b", GOOD)], (), 0),
        ([*group("a", [10]), *group("b", [0])], (), 1),
        ([*group("a", [10]), *group("b", [10])], (), 0),
        ([*group("a", GOOD), *group("b", POOR, people=1)], (), 2),
        (group("a", GOOD), (), 2),
        ([*group("a", POOR), *group("b", GOOD)], ("--baseline", "typo"), 2),
        ([*release("1", POOR), *release("2", GOOD), *release("3", POOR)], BY_VERSION, 1),
        ([*release("1", POOR), *release("2", GOOD), *release("3", GOOD)], BY_VERSION, 0),
        (TWO_PARSERS, BY_VERSION, 1),
        ([*WORSE_A, *release("b1", POOR, condition="b"), *release("b2", GOOD, condition="b")], BY_VERSION, 1),
        ([*WORSE_A, said(condition="a", parser_version="dev", outcome="accept")], BY_VERSION, 1),
        ([*WORSE_A, said(condition="a", parser_version="a2", outcome="accept", time=START)], BY_VERSION, 1),
    ],
    ids=[
        "worse",
        "better",
        "broken",
        "equal",
        "one-person",
        "alone",
        "typo",
        "regressed",
        "old-was-worse",
        "in-one-condition",
        "own-versions",
        "stray-version",
        "wrong-clock",
    ],
)
def test_the_exit_code(install, events, options, status):
    install.run("import", "s", install.write("log.jsonl", "\n".join(map(json.dumps, events))))
    install.run("compare", "s", "--check", *options, status=status)


def test_overview_says_that_the_newest_is_worse(study):
    study.post([*release("1.9", GOOD), *release("1.10", POOR)])
    finding = words(page_of(study).select_one("#finding"))
    assert (
        "the newest version, 1.10, is clearly worse than 1.9 on first strike (20.0 points lower)" in finding
    )
    assert "Nothing in the data needs attention" not in finding


def test_the_newest_goes_by_time_and_not_by_arrival():
    (sentence,) = said_of([*release("x", GOOD, time=START + 99), *release("y", POOR, time=START)])
    assert sentence.startswith("The newest version, x, is clearly better than y")


def test_each_condition_has_its_own_finding():
    assert [sentence.partition(" than")[0] for sentence in said_of(TWO_PARSERS)] == [
        "The newest version of a, 2, is clearly worse",
        "The newest version of b, 2, is clearly better",
    ]


def test_versions_that_only_name_the_conditions_are_no_releases():
    assert said_of([*release("1", GOOD, condition="a"), *release("2", POOR, condition="b")]) == []


def test_a_note_that_there_is_no_test_names_its_measures(install):
    """Twelve waits a side are enough to place a median, but not a 95th percentile."""
    events = [said(f"p{n}", condition="ab"[n % 2], latency_ms=n, outcome="accept") for n in range(24)]
    install.run("import", "s", install.write("log.jsonl", events))
    (note,) = (line for line in install.run("compare", "s").stdout.splitlines() if "too few values" in line)
    assert ("95th" in note, "Median" in note) == (True, False)
