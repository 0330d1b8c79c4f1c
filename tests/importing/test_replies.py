"""Models' replies and chats in tables."""

import json

import pytest

CALL = {"name": "f", "args": {"a": 1}}
CHAT = [{"type": "human", "content": "go"}, {"type": "ai", "content": "On it.", "tool_calls": [CALL]}]


@pytest.mark.parametrize("heading", ["user_input", "messages"])
def test_a_chat_gives_the_text_and_the_calls_that_follow_it(read, heading):
    (event,) = read(json.dumps({heading: CHAT}))
    assert event == {"text": "go", "candidates": [{"id": "f", "slots": {"a": 1}}]}


def test_a_request_is_not_kept_beside_the_text(read):
    request = {"system": "Be brief.", "messages": [{"role": "user", "content": "go"}]}
    assert read(json.dumps({"text": "go", "request": request})) == [{"text": "go"}]


@pytest.mark.parametrize("value", [{"text": "hello"}, {"type": "image", "width": 3}])
def test_an_object_of_the_apps_own_stays_in_the_metadata(read, value):
    assert read(json.dumps({"text": "go", "view": value})) == [{"text": "go", "metadata": {"view": value}}]


def test_the_fence_around_a_table_is_no_input(read):
    assert [event["text"] for event in read("```csv\ntext,tool_calls\ngo,[]\n```\n")] == ["go"]


@pytest.mark.parametrize("earlier", [{}, {"trace": "none"}])
@pytest.mark.parametrize("rows", [250, 2100])
def test_a_chat_that_comes_late_in_the_file_is_not_kept_either(read, earlier, rows):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "go"}]
    records = [{"text": "go"} | earlier] * rows + [{"text": "go", "trace": chat}]
    assert read("\n".join(map(json.dumps, records)))[-1] == {"text": "go"}


def test_a_late_chat_in_a_sheets_cell_is_not_kept(read):
    chat = str([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "go"}])
    assert read("text,trace\n" + "go,none\n" * 250 + f'go,"{chat}"\n')[-1] == {"text": "go"}
