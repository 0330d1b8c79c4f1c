"""Each cell is as the named program prints it, and its items are written out by hand."""

import numpy as np
import pytest

from firststrike.importing.tables.lists import ListStyle
from firststrike.importing.tables.table import BadValue

WORDS = ["wake", "it's late, go"]
SCORED = [{"id": "wake", "score": 0.75}, {"id": "stop", "score": 0.25}]


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        (repr(WORDS), WORDS),
        (repr(tuple(WORDS)), WORDS),
        (str(np.array(WORDS)), WORDS),
        (repr(np.array(WORDS)), WORDS),
        (repr(list(np.array(WORDS))), WORDS),
        (str(np.array(["a" * 50, "b" * 50])), ["a" * 50, "b" * 50]),
        (str(np.array([3, -4, 15])), [3, -4, 15]),
        (repr([("wake", np.float64(0.75)), ("stop", np.float32(0.25))]), SCORED),
        (repr(("wake", 0.75)), SCORED[:1]),
        ("{'b', 'a'}", ["a", "b"]),
        ('c("wake", "it\'s late, go")', WORDS),
        ('[1] "wake"          "it\'s late, go"', WORDS),
        ("character(0)", []),
        (repr(set()), []),
        (repr([""]), []),
        ("[wake, go on]", ["wake", "go on"]),
        ('{"choices": ["a", "b"]}', ["a", "b"]),
        ('{"stop": 0.25, "wake": 0.75}', SCORED),
        ('[{"name": "wake", "confidence": 0.75}, {"label": "stop", "score": 0.25}]', SCORED),
        ("SELECT a || b", ["SELECT a || b"]),
        ("list(files)", ["list(files)"]),
        ("(open door)", ["(open door)"]),
        ('{"door": "open"}', ['{"door": "open"}']),
    ],
)
def test_a_list_is_read_as_it_was_printed(cell, items):
    assert ListStyle().items(cell) == items


def test_a_list_that_numpy_shortened_is_refused():
    with pytest.raises(BadValue, match="shortened"):
        ListStyle().items(str(np.arange(2000)))


@pytest.mark.parametrize(("separator", "items"), [(";", ["a|b", "c"]), ("none", ["a|b; c"])])
def test_the_separator_can_be_chosen(separator, items):
    assert ListStyle(separator=separator).items("a|b; c") == items


def test_rows_with_equal_lists_each_keep_their_own_scores_and_slots(read):
    events = read("text,candidates,scores,predicted slots\na,x|y,,{'n': 1}\nb,x|y,0.6,\nc,x|y,,\n")
    assert [event["candidates"] for event in events] == [
        [{"id": "x", "slots": {"n": 1}}, {"id": "y"}],
        [{"id": "x", "score": 0.6}, {"id": "y"}],
        [{"id": "x"}, {"id": "y"}],
    ]
