"""Every option means the same for CSV, xlsx and JSON."""

import json
import warnings

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from firststrike import analyze
from firststrike.errors import Refusal
from tests.support.logs import values_in
from tests.support.sheets import as_csv, xlsx


def as_json(rows):
    return "\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:])


FORMATS = {"csv": as_csv, "xlsx": xlsx, "json": as_json}
A = {"id": "a"}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ({"accepted": 0}, {}, {"outcome": "reject"}),
        ({"accepted": True}, {}, {"outcome": "accept"}),
        ({"predicted": None}, {"empty_is_none": True}, {"candidates": []}),
        ({"gold": "?"}, {"blank": ["?"]}, {}),
        ({"latency_s": "1.5"}, {}, {"latency_ms": 1500}),
        ({"predicted": "a", "confidence": 0.5}, {}, {"candidates": [A | {"score": 0.5}]}),
        ({"date": "13/03/2026", "time": "9:30"}, {}, {"time": "2026-03-13T09:30:00.000000Z"}),
        ({"predicted": "a|NIL|b", "gold": "NIL"}, {"none": ["NIL"]}, {"candidates": [A], "oracle": []}),
        (
            {"user": None},
            {"fill": {"participant": "p", "metadata.lab": "b"}},
            {"participant": "p", "metadata": {"lab": "b"}},
        ),
        ({"user": "own"}, {"fill": {"participant": "p"}}, {"participant": "own"}),
        ({}, {"condition_per_file": True}, {"condition": "log"}),
        (
            {"two": "b", "one": "a"},
            {"mapping": {"one": "candidate_1", "two": "candidate_2"}},
            {"candidates": [A, {"id": "b"}]},
        ),
        (
            {"reply": '{"intents": [{"name": "a"}], "took": [5]}'},
            {
                "mapping": {
                    "reply.intents.name": "candidates",
                    "reply.took.0": "latency_ms",
                    "reply": "ignore",
                }
            },
            {"candidates": [A], "latency_ms": 5},
        ),
    ],
)
def test_a_rule_holds_in_every_format(read, form, columns, options, expected):
    rows = [["text", *columns], ["x", *columns.values()]]
    assert read(FORMATS[form](rows), **options) == [{"text": "x", **expected}]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
def test_each_form_of_pandas_json_is_read(read, orient):
    frame = pd.DataFrame({"text": ["x", "y"], "gold": [3, None]})
    events = read(frame.to_json(orient=orient), mapping={"index": "ignore"})
    assert events == [{"text": "x", "oracle": ["3"]}, {"text": "y"}]


def test_a_path_that_leads_nowhere_is_pointed_out(read):
    read('{"text": "x", "reply": {"name": "a"}}', mapping={"reply.nmae": "candidates"})
    assert "'reply.nmae' leads to nothing" in read.said()


def test_an_encoding_can_be_named(read):
    assert read("text\n£5\n".encode("cp1252"), encoding="cp1252") == [{"text": "£5"}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "hex"}, "not an encoding"),
        ({"fill": {"conditon": "a"}}, "Did you mean condition"),
        ({"fill": {"latency_ms": "slow"}}, "'slow' is not a number"),
    ],
)
def test_a_bad_option_is_named(read, options, message):
    with pytest.raises(Refusal, match=message):
        read("text\nx\n", **options)


_IDS = st.lists(st.sampled_from(["open", "close all", "7", "été"]), unique=True)


@st.composite
def interactions(draw):
    candidates = draw(_IDS)
    return {
        "participant": draw(st.sampled_from(["007", "7", "NA", "Zoë"])),
        "condition": draw(st.sampled_from(["a", "b"])),
        "text": draw(st.text(st.sampled_from('ab ,;"\n=水'), min_size=1, max_size=6)),
        "candidates": candidates,
        "accepted": draw(st.sampled_from([None, *candidates])),
        "oracle": draw(st.none() | _IDS),
        "latency_ms": draw(st.none() | st.integers(0, 80_000).map(lambda eighths: eighths / 8)),
        "speed_rating": draw(st.none() | st.integers(1, 5)),
    }


@settings(max_examples=25)
@given(log=st.lists(interactions(), min_size=1, max_size=12))
@pytest.mark.slow
def test_one_log_gives_one_report_in_every_format(tmp_path_factory, log):
    """The reference is the log as an app would post it, which passes through no reader."""
    log = [event | {"time": f"2026-03-01T09:{minute:02}:00"} for minute, event in enumerate(log)]
    rows = [list(log[0]), *(list(event.values()) for event in log)]
    in_cells = [
        [("|".join(cell) or "[]") if isinstance(cell, list) else cell for cell in row] for row in rows
    ]
    files = {"a.csv": as_csv(in_cells).encode(), "a.xlsx": xlsx(in_cells), "a.jsonl": as_json(rows).encode()}
    folder = tmp_path_factory.mktemp("formats")
    with warnings.catch_warnings(action="ignore"):
        expected = values_in(analyze(log).report())
        for name, content in files.items():
            (folder / name).write_bytes(content)
            assert values_in(analyze(folder / name).report()) == approx(expected), name


def test_a_nested_record_is_not_taken_for_a_table(read):
    mapping = {"in.text": "text", "out.text": "oracle", "in": "ignore", "out": "ignore"}
    assert read('{"in": {"text": "x"}, "out": {"text": "a"}}', mapping=mapping) == [
        {"text": "x", "oracle": ["a"]}
    ]


@pytest.mark.slow
def test_a_character_may_straddle_the_blocks_that_are_read(read):
    content = "text\n" + "a\n" * (2**16 - 3) + "é\n"
    assert read(content)[-1] == {"text": "é"}
