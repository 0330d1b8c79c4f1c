import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firststrike.log.in_memory import log_of
from firststrike.model.events.check import check_event
from firststrike.model.events.problems import Rejected
from firststrike.model.events.schema import KEYS
from firststrike.model.settings.study import Settings

ARRIVAL = "2026-01-01T00:00:00.000000Z"
# The table of rejections.
DOCUMENTED = (
    (Path(__file__).parents[2] / "docs/events.md").read_text().split("| Rejection |")[1].split("\n\n")[0]
)


def check(fields, **settings):
    event, warnings = check_event({"text": "t"} | fields, Settings(**settings), ARRIVAL)
    return json.loads(event.body), warnings


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({"text": None}, "missing_field", "text"),
        ({"text": 5}, "wrong_type", "text"),
        ({"type": "click"}, "invalid_value", "type"),
        ({"participant": True}, "wrong_type", "participant"),
        ({"latency_ms": "140"}, "wrong_type", "latency_ms"),
        ({"latency_ms": True}, "wrong_type", "latency_ms"),
        ({"latency_ms": -1}, "out_of_range", "latency_ms"),
        ({"parse_ms": float("nan")}, "out_of_range", "parse_ms"),
        ({"speed_rating": 0}, "out_of_range", "speed_rating"),
        ({"speed_rating": 6}, "out_of_range", "speed_rating"),
        ({"speed_rating": 3.5}, "wrong_type", "speed_rating"),
        ({"outcome": "yes"}, "invalid_value", "outcome"),
        ({"candidates": "a"}, "wrong_type", "candidates"),
        ({"candidates": [{"score": 1}]}, "missing_field", "candidates"),
        ({"candidates": ["a"], "accepted_rank": 2}, "out_of_range", "accepted_rank"),
        ({"candidates": ["a", "b"], "accepted": "a", "accepted_rank": 2}, "contradiction", "accepted_rank"),
        ({"outcome": "reject", "accepted": "a"}, "contradiction", "accepted"),
        ({"time": "yesterday"}, "invalid_value", "time"),
        ({"time": 1e18}, "out_of_range", "time"),
        ({"id": "x" * 201}, "too_long", "id"),
        ({"text": "x" * 20_001}, "too_long", "text"),
        ({"candidates": ["a"] * 2001}, "too_many", "candidates"),
        ({"oracle": ["a"] * 2001}, "too_many", "oracle"),
        ({"metadata": {"a": "x" * 16_384}}, "too_large", "metadata"),
        ({"metadata": nested(17)}, "too_deep", "metadata"),
        ({"oracle_slots": {"a": (nested(17),)}}, "too_deep", "oracle_slots"),
        ({"metadata": nested(600)}, "too_deep", "metadata"),
        ({"type": "feedback", "interaction": "i"}, "missing_field", "outcome"),
        ({"type": "rating", "speed_rating": 3}, "missing_field", "participant"),
    ],
)
def test_a_rejection_names_its_field(fields, code, field):
    with pytest.raises(Rejected) as raised:
        check(fields)
    assert raised.value.problem[:2] == (code, field)
    assert field in raised.value.problem.message


def test_the_limits_themselves_are_allowed():
    fields = {"id": "é" * 200, "text": "水" * 20_000, "oracle": ["a"] * 2000, "metadata": nested(16)}
    stored, warnings = check(fields)
    assert stored.items() >= fields.items()
    assert warnings == []


@pytest.mark.parametrize(
    "time", ["2026-03-01T00:30+09:00", "2026-02-28T15:30Z", "2026-02-28 16:30", 1772292600, 1772292600000.0]
)
def test_spellings_of_one_instant(time):
    assert check({"time": time}, timezone="Europe/Berlin")[0]["time"] == "2026-02-28T15:30:00.000000Z"


def test_nulls_are_absent_and_integer_names_are_digits():
    stored, _ = check(
        {"id": 17, "participant": 7, "session": None, "candidates": [3, {"id": 4, "score": None}]}
    )
    assert stored == {
        "type": "interaction",
        "id": "17",
        "time": ARRIVAL,
        "participant": "7",
        "text": "t",
        "candidates": [{"id": "3"}, {"id": "4"}],
    }


def test_unknown_fields_are_kept_beside_the_metadata_and_the_nearest_is_named():
    stored, warnings = check(
        {"latency": 5, "metadata": {"latency": 1}, "candidates": [{"id": "a", "scor": 2}]}
    )
    assert stored["metadata"] == {"latency": 1, "latency_": 5, "candidates.scor": {"1": 2}}
    assert [warning.message.split()[-1] for warning in warnings] == ["latency_ms.", "candidates.score."]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"candidates": ["a"], "accepted": "b"}, "not_offered"),
        ({"candidates": [{"id": "a", "score": float("-inf")}]}, "score_dropped"),
        ({"latency_ms": 5, "parse_ms": 6}, "parse_over_latency"),
        ({"metadata": {"a\0": ["\ud800"]}}, "replaced_character"),
    ],
)
def test_stored_with_a_warning(fields, code):
    assert [warning.code for warning in check(fields)[1]] == [code]


_TEXT = st.text(st.characters(codec=None) | st.sampled_from("\0\ud800"), max_size=5)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | _TEXT,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(_TEXT | st.sampled_from(["id", "score"]), inner, max_size=3)
    ),
    max_leaves=5,
)


@given(
    st.lists(st.tuples(st.sampled_from(sorted(KEYS["interaction"])) | _TEXT, _JSON), min_size=8, max_size=8)
)
@pytest.mark.slow
def test_any_json_is_either_rejected_by_a_known_code_or_readable_once_stored(fields):
    bodies = []
    for name, value in fields:
        try:
            bodies.append(check_event({"text": "t", name: value}, Settings(), ARRIVAL)[0].body)
        except Rejected as rejection:
            assert f"`{rejection.problem.code}`" in DOCUMENTED
    assert len(log_of(bodies, Settings()).interactions) == len(bodies)
