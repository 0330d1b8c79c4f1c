"""What stays readable in the anonymous form, and its clock. Expected values are by hand, or the real form's."""

import json
import re
from datetime import UTC, datetime

import pytest

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.people.roster import roster
from firststrike.errors import BadInput
from firststrike.log.anonymous_log import for_a_paper
from firststrike.log.study_log import Annotations
from firststrike.model.annotations import Enrollment, NewExclusion
from firststrike.reports.exports.bundle import event_lines
from tests.support.logs import analysis_of, messy_log, said, values_of

ANONYMOUS = {"anonymous": "true"}
PLACES = {
    "candidate": {"candidates": ["name"]},
    "accepted": {"accepted": "name"},
    "oracle": {"oracle": ["name"]},
    "task": {"task": "name"},
    "situation": {"situation": "name"},
    "slot": {"candidates": [{"id": "a", "slots": {"name": 1}}]},
    "nested slot": {"oracle": ["a"], "oracle_slots": {"outer": [{"name": 1}]}},
    "bracket": {"oracle_tree": "(name (N w))", "candidates": [{"id": "a", "tree": "(S (N w))"}]},
}
# In Berlin: 23:00 on 1 March, then 00:30, 12:00 and 23:30 on the 2nd, and 00:00 on the 3rd.
TIMES = ["2026-03-01T23:00", "2026-03-02T00:30", "2026-03-02T12:00", "2026-03-02T23:30", "2026-03-03T00:00"]
TIMED = [said(time=time, latency_ms=2**place) for place, time in enumerate(TIMES)]


def shared(events, **settings):
    return b"".join(event_lines(analysis_of(events, ANONYMOUS, **settings))).decode()


def shared_events(events, **settings):
    return [json.loads(line) for line in shared(events, **settings).splitlines()]


@pytest.mark.parametrize("place", PLACES)
def test_a_name_is_readable_from_five_people_on(place):
    def log(people):
        return [said(f"p{number % people}", text=f"t{number}", **PLACES[place]) for number in range(10)]

    assert ("name" in shared(log(4)), "name" in shared(log(5))) == (False, True)


def test_without_people_it_takes_five_different_inputs():
    def log(texts):
        return [{"text": f"t{number % texts}", "candidates": ["name"]} for number in range(10)]

    assert ("name" in shared(log(4)), "name" in shared(log(5))) == (False, True)


def test_inputs_without_a_participant_dont_count_as_people():
    assert "name" not in shared([said(), *({"text": text, "task": "name"} for text in "abcde")])


def test_an_item_and_a_number_are_readable_from_five_people_on():
    def answers(ages):
        form = {"type": "answers", "questionnaire": "intake"}
        events = [form | {"participant": f"p{n}", "answers": {"age": age}} for n, age in enumerate(ages)]
        return [(event["questionnaire"], *event["answers"].popitem()) for event in shared_events(events)]

    assert [word[:2] for word in answers([34] * 4)[0]] == ["X-", "X-", "A-"]
    *common, (_, _, rare) = answers([34] * 5 + [97])
    assert (set(common), rare[:2]) == ({("intake", "age", 34)}, "A-")


def test_what_the_owner_declared_is_readable_with_one_person():
    sent = said(
        task="t", situation="s", candidates=["listed", {"id": "right", "slots": {"a": {"b": 1, "c": 1}}}]
    )
    (event,) = shared_events(
        [sent],
        situations=["s"],
        tasks=[{"id": "t", "oracle": ["right"], "oracle_slots": {"a.b": 1}}],
        annotations=Annotations(descriptions={"listed": ""}),
    )
    listed, right = event["candidates"]
    assert (event["task"], event["situation"], listed["id"], right["id"]) == ("t", "s", "listed", "right")
    assert [key[:2] for key in right["slots"]["a"]] == ["b", "X-"]


def test_a_measures_key_keeps_only_the_numbers_that_it_is_the_mean_of():
    rating = {"type": "rating", "participant": "p", "speed_rating": 1, "metadata": {"cost": 5551234}}
    events = [said(metadata={"cost": cost}) for cost in ("1,250.5", "12.03.1985")]
    shown = shared_events([*events, rating], measures=[{"key": "cost", "field": "metadata.cost"}])
    assert [event.get("metadata", {}).get("cost", "")[:2] for event in shown] == ["1,", "T-", ""]


def test_a_tree_keeps_its_shape_without_its_words():
    gold = "(ROOT (S-TPC (NP (N Ann)) (VP (V met) (N Ann)) (. !)))"
    events = [said(name, oracle_tree=gold, candidates=[{"id": "a", "tree": gold}]) for name in "pqrst"]
    assert shared_events(events)[0]["oracle_tree"] == "(ROOT (S (NP (t1 w2)) (VP (t3 w4) (t1 w2)) (. w5)))"


@pytest.mark.parametrize(
    "parse",
    [
        "(TOP (S (NP=2 (N a)) (PRT (, b) (V c))))",
        "( (S (-X- (N a) (N b)) (ADVP (V c) (-NONE- *))))",
        "(S (N a) (, b) (V other))",
        "(S (NP (N a)) (, b) (V c)",
        "(S (N a b) (V c))",
        "(S (NP) (N a) (, ) (V c))",
    ],
)
def test_a_shared_tree_scores_the_same(parse):
    gold = "(S (NP-SBJ (N a)) (, b) (ADVP (V c)))"
    pairs = [(gold, gold), (gold, parse), (parse, gold)]
    events = [said(oracle_tree=right, candidates=[{"id": "a", "tree": tree}]) for right, tree in pairs]
    assert values_of(shared_events(events)) == values_of(events)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_figures_are_the_same_with_idle_timeouts(seed):
    events, settings = messy_log(seed), {"idle_timeout_s": 30}
    real = values_of(events, **settings)
    assert values_of(events, query=ANONYMOUS, **settings) == real
    assert values_of(shared_events(events), **settings) == real


def test_the_study_starts_in_1901_and_keeps_its_gaps():
    events = [
        said(time="2026-03-01T09:30:07.25Z", started="2026-03-01T09:30:00Z"),
        said(time="2026-03-02T10:30Z"),
    ]
    first, second = shared_events(events)
    assert [first["started"], first["time"], second["time"]] == [
        "1901-01-01T00:00:00.000000Z",
        "1901-01-01T00:00:07.250000Z",
        "1901-01-02T01:00:00.000000Z",
    ]


def latencies(analysis):
    return analysis.sample.interactions["latency_ms"].to_list()


@pytest.mark.parametrize(
    ("dates", "kept"),
    [
        ({"from": "2026-03-02", "to": "2026-03-03"}, [2, 4, 8]),
        ({"from": "1950-01-01", "to": "2030-01-01"}, [1, 2, 4, 8, 16]),
        ({"from": "2026-03-04"}, []),
        ({"to": "2026-03-01"}, []),
        # The first 24 hours, on the anonymous clock.
        ({"to": "1901-01-02"}, [1, 2, 4]),
        ({"day": "1901-01-01"}, [1, 2, 4]),
    ],
)
def test_dates_select_the_same_events_and_are_not_repeated(dates, kept):
    analysis = analysis_of(TIMED, ANONYMOUS | dates, timezone="Europe/Berlin")
    assert latencies(analysis) == latencies(Analysis(analysis.log, analysis.query)) == kept
    assert all(value.startswith("190") for _, value in analysis.query.filter_pairs())


def test_a_real_day_is_refused():
    with pytest.raises(BadInput, match="no real days"):
        analysis_of(TIMED, ANONYMOUS | {"day": "2026-03-02"})


@pytest.mark.parametrize(
    "span", [{"from": "2026-03-02", "to": "2026-03-03"}, {"where": {"day": "2026-03-02"}}]
)
def test_an_exclusion_by_date_leaves_out_the_same_events_and_shows_no_midnight(span):
    exclusion = NewExclusion(**span, reason="r").settled(
        timezone="Europe/Berlin", created="2026-01-01T00:00:00.000000Z"
    )
    log = analysis_of(TIMED, ANONYMOUS, Annotations(exclusions=[exclusion]), timezone="Europe/Berlin").log
    (shown,) = log.annotations.exclusions
    # From just after the first event, which is at midnight in Berlin, until the last, 25 hours later.
    assert (shown.start, shown.end) == ("1900-12-31T23:00:00.000001Z", "1901-01-02T00:00:00.000000Z")
    copy = analysis_of(shared_events(TIMED, timezone="Europe/Berlin"), annotations=log.annotations)
    assert latencies(copy) == [1, 16]


def test_someone_who_is_active_is_so_in_the_anonymous_form():
    time = "2026-03-01T09:00:00.000000Z"
    enrolled = Annotations(
        enrollments=[Enrollment(participant="p", steps=(), rotation=0, enrolled=time, seen=time)]
    )
    log = analysis_of([], ANONYMOUS, enrolled, design={"kind": "between", "conditions": ["a"]}).log
    statuses = [
        roster(log, now=datetime(2026, 3, 1, hour, tzinfo=UTC)).participants[0].status for hour in (9, 11)
    ]
    assert statuses == ["active", "dropped_out"]


def test_a_papers_reasons_for_exclusions_name_nobody():
    reason = "ann_b's friend helped 2 times"
    exclusion = NewExclusion(participant="2", reason=reason).settled(
        timezone="UTC", created="2026-01-01T00:00:00.000000Z"
    )
    log = analysis_of([said("ann_b"), said("2")], annotations=Annotations(exclusions=[exclusion])).log
    (shown,) = for_a_paper(log).annotations.exclusions
    assert re.fullmatch(r"P-\w{10}'s friend helped 2 times", shown.reason)
