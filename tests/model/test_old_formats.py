"""Expected values are by hand. `tests/released` holds the migration and old bundles to the releases' own figures."""

import pytest

from firststrike.model.old_formats import with_slots_in_their_fields

DEEP = '{"a":' * 17 + "1" + "}" * 17


def upgraded(kind="interaction", **fields):
    event = with_slots_in_their_fields({"type": kind, **fields})
    return {name: value for name, value in event.items() if name != "type"}


def test_slots_leave_the_metadata_even_if_written_as_json():
    assert upgraded("feedback", metadata={"accepted_slots": '{"at": 7}'}) == {"accepted_slots": {"at": 7}}


def test_each_candidate_gets_its_slots_and_what_is_no_object_stays():
    kept = {"candidates.slots": {"1": "none", "2": {"at": 7}}, "lab": "north"}
    assert upgraded(candidates=[{"id": "a"}, {"id": "b"}], metadata=kept) == {
        "candidates": [{"id": "a"}, {"id": "b", "slots": {"at": 7}}],
        "metadata": {"lab": "north", "candidates.slots": {"1": "none"}},
    }


@pytest.mark.parametrize(
    "fields",
    [
        {"metadata": {"oracle_slots": DEEP}},
        {"metadata": {"oracle_slots": {"at": 7}}, "oracle_slots": {"at": 8}},
        {"metadata": {"candidates.slots": {"2": {"at": 7}}}, "candidates": [{"id": "a"}]},
    ],
)
def test_slots_that_fit_no_field_stay_in_the_metadata(fields):
    assert upgraded(**fields) == fields
