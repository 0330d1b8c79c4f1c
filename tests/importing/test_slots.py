import pytest

ALARM = {
    "text": "wake me",
    "candidates": [{"id": "alarm", "slots": {"time": 7}}],
    "oracle": ["alarm"],
    "oracle_slots": {"time": 8},
}


@pytest.mark.parametrize(
    "content",
    [
        'text\tcandidates\tslots\toracle\toracle_slots\nwake me\talarm\t{"time": 7}\talarm\t{"time": 8}\n',
        "text,candidates,Predicted slots,gold,Gold slots\nwake me,alarm,{'time': 7},alarm,{'time': 8}\n",
        "text\tcandidates\toracle\n"
        "wake me\t[{'name': 'alarm', 'arguments': {'time': 7}}]\t{'name': 'alarm', 'arguments': {'time': 8}}\n",
        '{"text": "wake me", "oracle": {"name": "alarm", "input": {"time": 8}},'
        ' "candidates": [{"id": "call_1", "function": {"name": "alarm", "arguments": "{\\"time\\": 7}"}}]}\n',
    ],
)
def test_slots_are_read_from_columns_of_their_own_and_from_calls(read, content):
    assert read(content) == [ALARM]


def test_a_lone_column_of_slots_could_be_either_sides_so_it_is_kept_and_the_choice_named(read):
    (event,) = read("text,candidates,slots\nwake me,alarm,{'time': 7}\n")
    assert (event["candidates"], "--map slots=oracle_slots" in read.said()) == ([{"id": "alarm"}], True)


def test_tags_under_the_heading_are_no_slots(read):
    (event,) = read("text,oracle,gold_slots\nwake me,alarm,O B-time\n")
    assert ("oracle_slots" in event, "no JSON object" in read.said()) == (False, True)
