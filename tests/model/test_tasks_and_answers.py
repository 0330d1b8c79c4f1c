import json

import pytest

from firststrike.model.events.check import check_event
from firststrike.model.events.problems import Rejected
from firststrike.model.settings.study import Settings

ARRIVAL = "2026-03-01T09:00:00.000000Z"
BERLIN = Settings(timezone="Europe/Berlin")
ANSWERS = {"type": "answers", "participant": "p", "questionnaire": "sus"}


def checked(event):
    stored, warnings = check_event({"id": "i", **event}, BERLIN, ARRIVAL)
    return stored, json.loads(stored.body), [warning.code for warning in warnings]


def test_a_start_is_read_as_a_time_in_the_studys_zone():
    assert (
        checked({"text": "t", "started": "2026-03-01 09:30"})[1]["started"] == "2026-03-01T08:30:00.000000Z"
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"task": {"name": "x"}},
        {"task": "x" * 201},
        {"task": 1.5},
        {"started": True},
        {"started": "yes"},
        {"answers": [1]},
    ],
)
def test_what_the_release_took_under_these_names_is_still_kept(fields):
    assert checked({"text": "t", **fields})[1:] == (
        {"type": "interaction", "id": "i", "time": ARRIVAL, "text": "t", "metadata": fields},
        ["unknown_field"],
    )


def test_items_that_were_left_blank_are_dropped():
    assert checked(ANSWERS | {"answers": {"a": 0, "b": None, "c": "", "d": float("nan"), "e": False}})[1][
        "answers"
    ] == {"a": 0, "e": False}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "answers is required"),
        ({"answers": [4, 2]}, "answers must be an object"),
        ({"answers": {"q1": [4]}}, "The answer to 'q1' must be a number, a string or a boolean"),
        ({"answers": {"q1": "x" * 20_001}}, "the limit is 20,000"),
        ({"answers": dict.fromkeys(map(str, range(501)), 1)}, "the limit is 500"),
        ({"answers": {"q1": 4}, "participant": None}, "participant is required"),
    ],
)
def test_bad_answers_are_rejected_with_the_cause(fields, cause):
    with pytest.raises(Rejected, match=cause):
        checked(ANSWERS | fields)
