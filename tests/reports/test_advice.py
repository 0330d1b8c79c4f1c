"""What to fix first, and a replay's verdict. Every expected value is hand arithmetic."""

import json
import re
from dataclasses import replace

import pytest
from pytest import approx

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.catalog import ratio
from firststrike.analysis.measures.estimate import estimate
from firststrike.log.study_log import Archive
from firststrike.model.annotations import Run, RunResult
from firststrike.reports.chapters.diagnose import Diagnose
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.words.advice import labeling_outlook
from firststrike.reports.words.replays import replay
from tests.support.clicks import click_log, labeled, labels_of, sample_of
from tests.support.logs import analysis_of, said


def judged(right, first, times, slots=None, right_slots=None, **fields):
    return [
        said(candidates=[{"id": first, "slots": slots}], oracle=right, oracle_slots=right_slots, **fields)
    ] * times


def gains(analysis, **choices):
    advice = Diagnose(Canvas(analysis, choices)).advice
    return {
        name: [(fix.kind, *fix.names, fix.gain.value) for _, fix in some] for name, some in advice.items()
    }


def test_the_largest_gain_comes_first():
    events = [*judged(["a"], "a", 4), *judged(["a"], "b", 1), *judged(["new"], "a", 5), *judged([], "a", 10)]
    assert gains(analysis_of(events))[""] == [
        ("never_offered", "new", 0.5),
        ("confusion", "a", "b", 0.1),
        ("out_of_scope", 0.5),
    ]


def test_a_slot_gains_only_the_answers_that_it_alone_spoils():
    right = {"day": 1, "hour": 1}
    given = [right] * 5 + [{"day": 1, "hour": 2}] * 2 + [{"day": 2, "hour": 2}] * 2 + [{"hour": 1}]
    events = [event for slots in given for event in judged(["a"], "a", 1, slots, right)]
    assert gains(analysis_of(events))[""] == [("slot", "hour", 0.2)]


def test_it_is_for_one_parser_at_a_time():
    analysis = analysis_of([*judged(["a"], "b", 1, condition="x"), *judged(["a"], "a", 1, condition="y")])
    assert (gains(analysis)[""], gains(analysis, parser="y")[""]) == ([("never_offered", "a", 1)], [])


def split_study():
    german, english = ({"metadata": {"lang": name}} for name in ("de", "en"))
    return analysis_of(
        [
            *judged(["a"], "b", 2, **german),
            *judged(["b"], "a", 1, **english),
            *judged(["a"], "a", 3, **english),
        ]
    )


def test_each_slice_has_its_own_advice():
    assert list(gains(split_study(), split="metadata.lang").values()) == [
        [("confusion", "a", "b", 1)],
        [("confusion", "b", "a", 0.25)],
    ]


def test_each_slice_has_its_own_rows_in_a_list():
    listings = Diagnose(Canvas(split_study(), {"split": "metadata.lang"})).listings
    confusions = next(listing for listing in listings if listing.key == "confusions")
    assert confusions.frame().rows() == [("a", "b", 2, "de"), ("b", "a", 1, "en")]


def test_a_sample_finds_what_people_wanted_although_they_accepted_something_else():
    events = [said(f"p{n}", id=f"i{n}", candidates=["a"], accepted="a") for n in range(200)]
    truth = {f"i{n}": "refund" if n < 5 else "a" for n in range(20)}
    assert gains(labeled(events, labels_of(truth, truth, sampled=True)))[""] == [
        ("never_offered", "refund", 0.25)
    ]


def test_the_outlook_foretells_the_width_that_more_labels_give():
    """The expected value is the width that they then do give, over six samples."""
    (events, truth), foretold, found = click_log(1, 1500), 0, 0
    for seed in range(6):
        labels = sample_of(truth, 200, seed)
        foretold += float(re.findall(r"±([\d.]+)", labeling_outlook(labeled(events, labels[:100])))[1])
        (row,) = estimate(labeled(events, labels).sample, measures=[ratio("perfect_recall")])
        found += 50 * (row.high - row.low)
    assert foretold == approx(found, rel=0.1)


def replayed(analysis, answer):
    class Results(Archive):
        def results(self, run):
            return [RunResult(name, *answer(name)) for name in analysis.log.interactions["id"]]

    return replay(
        Analysis(replace(analysis.log, archive=Results()), analysis.query), Run(1, "next", "p.py", "")
    )


EVENTS, TRUTH = click_log(1, recall=0.4, careless=1)


def always_right(name):
    return json.dumps([TRUTH[name]]), None, None


@pytest.mark.parametrize(
    ("labels", "query", "verdict"),
    [
        ([], None, None),
        (sample_of(TRUTH, 19), None, None),
        (labels_of(TRUTH, list(TRUTH)[:100]), None, None),
        (sample_of(TRUTH), {"oracle": "accepted"}, None),
        (sample_of(TRUTH), None, "better"),
        (sample_of(TRUTH), {"oracle": "labels"}, "better"),
        (labels_of(TRUTH, TRUTH), None, "better"),
    ],
)
def test_a_verdict_takes_a_sample_or_nearly_every_right_answer(labels, query, verdict):
    (against,) = replayed(labeled(EVENTS, labels, query), always_right).conditions
    assert against.verdict == verdict


def test_clicks_alone_give_a_run_no_recall():
    rows = {row.metric: row for row in replayed(labeled(EVENTS, []), always_right).rows}
    assert (rows["perfect_recall"].value, rows["coverage"].value) == (None, 1)


def test_each_live_parser_has_its_own_verdict():
    events = [
        said(f"p{n}", id=f"{name}{n}", condition=name, oracle=["a"], candidates=[first])
        for name, first in (("good", "a"), ("bad", "b"))
        for n in range(20)
    ]
    run = replayed(analysis_of(events), lambda name: (json.dumps(["ab"[int(name[-1]) % 2]]), None, None))
    assert [(each.condition, each.verdict) for each in run.conditions] == [
        ("good", "worse"),
        ("bad", "better"),
    ]
    assert {row.live for row in run.rows} == {None}


def test_slot_only_changes_and_failures_are_counted():
    live = [{"hour": 8}, {"hour": 7}, {"hour": 7}]
    events = [judged(["a"], "a", 1, slots, {"hour": 7}, id=str(n))[0] for n, slots in enumerate(live)]
    answers = [
        ('["a"]', None, None, '[{"hour": 7}]'),
        ('["a"]', None, None, '[{"hour": 9}]'),
        ("[]", None, "boom"),
    ]
    counts = replayed(analysis_of(events), lambda name: answers[int(name)]).counts
    assert (counts.slots_fixed, counts.slots_broken, counts.fixed, counts.broken, counts.failed) == (
        1,
        1,
        0,
        1,
        1,
    )
