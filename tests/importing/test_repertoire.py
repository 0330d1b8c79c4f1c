import json

import pytest

from firststrike.errors import BadInput
from firststrike.importing.sources.opening import Source
from firststrike.importing.study_files.repertoire_file import read_repertoire


def read(folder, text):
    (folder / "all.csv").write_text(text)
    return read_repertoire(Source(folder / "all.csv", "all.csv")).descriptions


@pytest.mark.parametrize(
    "text",
    [
        "id,description\n007,Ask\nname,Say who\n",
        "Description;ID\nAsk;007\nSay who;name\n",
        ",id,description\n0,007,Ask\n1,name,Say who\n",
        "Our intents\n\nowner,Intent name,description\nx,007,Ask\ny,name,Say who\n",
        ",code,description\n0,007,Ask\n1,name,Say who\n",
        "intent\twhat it does\n007\tAsk\nname\tSay who\n",
        "007,Ask\nname,Say who\n",
        "```csv\nid,description\n007,Ask\nname,Say who\n```\n",
        ",007,Ask,\n,name,Say who,\n",
    ],
)
def test_every_layout_gives_the_same_two(tmp_path, text):
    assert read(tmp_path, text) == {"007": "Ask", "name": "Say who"}


def test_ids_alone(tmp_path):
    assert read(tmp_path, "id\na\nb\n") == read(tmp_path, "a\nb\n") == {"a": "", "b": ""}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,description\n", "only a header"),
        ("0,a,Ask\n1,b,Tell\n", "row 1: It has too many cells"),
        ("id,description\na,Ask, politely\n", "row 2: It has too many cells"),
        ("id,description\n,Ask\n", "row 2: Its id is empty"),
        ("id,description\na,Ask\na,Tell\n", "row 3: .* already has another description"),
        ('id,description\na,"Ask\nb,Tell\n', "row 2: A quote is never closed"),
    ],
)
def test_a_doubtful_row_is_named(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, text)


SCHEMA = {
    "type": "object",
    "properties": {"unit": {"type": "string", "default": "C"}, "to": {"type": "number"}},
}
HEAT = {"name": "heat", "description": "Warms"}


@pytest.mark.parametrize(
    "tools",
    [
        [{"type": "function", "function": HEAT | {"parameters": SCHEMA}}],
        [{"type": "function", "parameters": SCHEMA} | HEAT, {"type": "web_search"}],
        [HEAT | {"input_schema": SCHEMA}],
        {"jsonrpc": "2.0", "result": {"tools": [HEAT | {"inputSchema": SCHEMA}]}},
    ],
)
def test_tool_definitions_give_descriptions_and_defaults(tmp_path, tools):
    (tmp_path / "tools.json").write_text(json.dumps(tools, indent=1))
    found = read_repertoire(Source(tmp_path / "tools.json", "tools.json"))
    assert (found.descriptions, found.defaults) == ({"heat": "Warms"}, {"heat": {"unit": "C"}})
