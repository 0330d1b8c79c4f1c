"""Failures count, and each input is judged by its best evidence. Every expected value is hand arithmetic."""

import pytest
from pytest import approx

from firststrike.analysis.measures.estimate import estimate
from firststrike.analysis.report import report
from firststrike.log.study_log import Annotations
from firststrike.model.annotations import Assigned, Enrollment, NewExclusion
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.exports.tidy import NEGOTIATIONS
from firststrike.reports.words.attention import concerns
from firststrike.reports.words.summary import Summary
from tests.support.logs import START, analysis_of, rows_of, said, values_of

OFFER = {"candidates": ["a", "b"]}
NOW = "2026-03-01T00:00:00Z"


def by_condition(events, metric, **settings):
    rows = estimate(analysis_of(events, **settings).sample, by=["condition"])
    return {row.group["condition"]: row.value for row in rows if row.metric == metric}


def test_give_ups_are_misses():
    first = [said(condition="A", accepted="a", **OFFER)] * 30 + [
        said(condition="A", outcome="give_up", **OFFER)
    ] * 90
    second = [said(condition="B", accepted=name, **OFFER) for name in "a" * 90 + "b" * 30]
    assert by_condition([*first, *second], "perfect_recall") == {"A": 0.25, "B": 0.75}


def test_every_attempt_of_an_unfinished_negotiation_is_a_miss():
    events = [said(accepted="a", **OFFER), said(outcome="reject", **OFFER), said(**OFFER)]
    found = values_of(events)
    assert [found[key] for key in ("top_n_recall", "recall", "mrr", "precision")] == approx(
        [1 / 3] * 3 + [1 / 6]
    )


def test_a_give_up_is_a_miss_in_frame_accuracy():
    offer = {"candidates": [{"id": "a", "slots": {"x": 1}}]}
    assert values_of([said(accepted="a", **offer), said(outcome="give_up", **offer)])["frame_accuracy"] == 0.5


def test_accepts_that_name_nothing_and_a_give_up_give_no_recall():
    row = rows_of([said(outcome="accept", **OFFER)] * 9 + [said(outcome="give_up", **OFFER)])["top_n_recall"]
    assert (row.value, row.has_note("doubt")) == (None, True)


@pytest.mark.parametrize(("unsaid", "success"), [(1, 19 / 20), (2, None), (20, None)])
def test_task_success_is_withheld_when_over_five_percent_of_accepts_name_nothing(unsaid, success):
    accepts = [{"outcome": "accept"}] * unsaid + [{"accepted": "a"}] * (20 - unsaid)
    row = rows_of([said(oracle=["a"], **OFFER, **end) for end in (*accepts, {"outcome": "give_up"})])[
        "task_success"
    ]
    assert (row.value, row.has_note("doubt")) == (success, success is None)


@pytest.mark.parametrize(
    ("who", "first_strike"),
    [({}, 0), ({"participant": None, "session": "s"}, 0), ({"participant": None}, None)],
)
def test_a_condition_in_which_nobody_accepted(who, first_strike):
    events = [said(condition="A", outcome="accept"), said(condition="B") | who]
    assert by_condition(events, "first_strike") == {"A": 1, "B": first_strike}


@pytest.mark.parametrize(
    ("first", "second", "negotiations"),
    [
        ({"condition": "A"}, {"condition": "B"}, 2),
        ({"participant": None, "session": "s"}, {"participant": None, "session": "t"}, 2),
        ({"session": "s"}, {"session": "t"}, 1),
        ({"session": "s"}, {"session": "t", "time": START + 1801}, 2),
        ({"session": "s"}, {"session": "s", "time": START + 1801}, 1),
    ],
)
def test_a_reused_negotiation_id(first, second, negotiations):
    tried = said(negotiation="1", time=START, outcome="reject")
    events = [tried | first, tried | {"outcome": "accept"} | second]
    assert rows_of(events)["first_strike"].denominator == negotiations


def one_oracle_among_forty():
    return analysis_of(
        [said(f"p{n}", accepted="a", oracle=["b"] if n == 0 else None, **OFFER) for n in range(40)]
    )


def test_one_oracle_among_forty_judges_only_its_own_input():
    result = report(one_oracle_among_forty())
    rows = {row.metric: (row.value, row.evidence) for row in result.rows}
    assert result.settings.oracle == "combined"
    assert (rows["perfect_recall"], rows["accuracy"]) == ((39 / 40, "combined"), (0, "some_labels"))


def test_one_oracle_among_forty_leads_no_page():
    keys = {measure.key for measure in Summary(Canvas(one_oracle_among_forty())).measures}
    assert keys == {"first_strike", "path_length", "top_n_recall"}


def test_clicks_alone_need_attention():
    analysis = analysis_of([said(f"p{n}", accepted="a", **OFFER) for n in range(20)])
    assert "label" in [concern.path for concern in concerns(analysis.log, Summary(Canvas(analysis)))]


TASKS = [{"id": f"t{n}", "oracle": ["a"], "situation": f"s{n % 2}"} for n in range(4)]


def enrolled(events, *, finished=NOW, query=None, exclusions=()):
    steps = (Assigned(condition="A", tasks=("t0", "t1", "t2", "t3")),)
    person = Enrollment(participant="p", steps=steps, rotation=0, enrolled=NOW, seen=NOW, finished=finished)
    made = [NewExclusion(reason="r", **fields).settled(timezone="UTC", created=NOW) for fields in exclusions]
    events = [said(condition="A", metadata={"device": "phone"}, **OFFER) | event for event in events]
    return analysis_of(events, query, Annotations(enrollments=[person], exclusions=made), tasks=TASKS)


def shares(analysis):
    rows = {row.metric: row.value for row in estimate(analysis.sample)}
    return [rows[key] for key in ("completion", "first_strike", "task_success", "first_strike_right")]


DONE = {"task": "t0", "accepted": "a"}


@pytest.mark.parametrize(
    ("how", "share"),
    [
        ({}, 1 / 4),
        ({"finished": None}, 1),
        ({"query": {"anonymous": "true"}}, 1 / 4),
        ({"query": {"metadata.device": "phone"}}, 1 / 4),
        ({"query": {"situation": "s0"}}, 1 / 2),
        ({"exclusions": [{"where": {"task": "t3"}}]}, 1 / 3),
        ({"exclusions": [{"where": {"metadata.device": "phone"}}]}, None),
    ],
)
def test_skipped_tasks_are_give_ups(how, share):
    assert shares(enrolled([DONE], **how)) == [share] * 4


def test_skipped_tasks_are_no_inputs():
    result = report(enrolled([DONE]))
    recall = next(row for row in result.rows if row.metric == "perfect_recall")
    assert (result.counts.interactions, result.counts.negotiations, recall.denominator) == (1, 4, 1)


def test_skipped_tasks_are_among_the_exported_negotiations():
    rows = [
        row for frame in NEGOTIATIONS.frames(enrolled([DONE])) for row in frame["task", "task_success"].rows()
    ]
    assert rows == [("t0", 1), ("t1", 0), ("t2", 0), ("t3", 0)]


def test_an_app_that_names_no_task_skips_none():
    assert shares(enrolled([{"accepted": "a"}]))[0] == 1


def test_an_assigned_task_that_is_done_again_counts_once():
    assert (
        shares(enrolled([DONE, DONE, {"task": "t1", "outcome": "give_up"}, DONE | {"task": "t1"}]))
        == [1 / 4] * 4
    )


def test_an_assigned_task_goes_on_after_a_break():
    events = [{"task": "t0", "time": START, "session": "s"}, DONE | {"time": START + 9999, "session": "t"}]
    assert shares(enrolled(events, finished=None)) == [1, 0, 1, 0]


def test_answers_are_excluded_with_a_persons_metadata():
    feel = {"key": "feel", "low": 1, "high": 5, "score": "mean", "items": [{"key": "q"}]}
    events = [said("p", metadata={"device": "phone"}), said("q", metadata={"device": "laptop"})]
    events += [
        {"type": "answers", "participant": name, "questionnaire": "feel", "answers": {"q": answer}}
        for name, answer in (("p", 1), ("q", 5))
    ]
    phones = NewExclusion(where={"metadata.device": "phone"}, reason="r").settled(timezone="UTC", created=NOW)
    found = values_of(events, annotations=Annotations(exclusions=[phones]), questionnaires=[feel])
    assert found["questionnaire.feel"] == 5


def test_each_person_weighs_the_same_in_a_percentile():
    events = [said("busy", latency_ms=1000)] * 100 + [said(name, latency_ms=100) for name in "pqrs"]
    assert values_of(events, query={"weight": "participant"})["latency_p50"] == 100


def test_equally_active_people_give_the_pooled_percentiles():
    events = [said(f"p{n % 3}", condition=f"c{n % 2}", latency_ms=n * n) for n in range(24)]
    weighted = by_condition(events, "latency_p95", query={"weight": "participant"})
    assert weighted == approx(by_condition(events, "latency_p95"))


def test_a_report_says_that_a_filters_value_is_unknown():
    rows = report(analysis_of([said(condition="keywords")], {"condition": "keyword"})).rows
    assert all(row.has_note("filter") for row in rows)
