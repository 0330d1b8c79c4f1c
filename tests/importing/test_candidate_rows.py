"""Tables with a row for each candidate. The events are written out by hand."""

import pytest

from firststrike.errors import Refusal
from firststrike.importing.tables.candidate_rows import NOT_OFFERED


def ids(event):
    return [candidate["id"] for candidate in event["candidates"]]


def test_rows_are_joined_in_order_of_rank_and_a_repeated_text_stays_two(read):
    events = read(
        "text,rank,candidate\nx,2,b\nx,1,a\nx,1,c\nx,2,d\n,3,e\ny,1,f\ny,2,g\n", row_per_candidate=True
    )
    assert list(map(ids, events)) == [["a", "b"], ["c", "d", "e"], ["f", "g"]]


def test_a_yes_on_one_row_says_which_was_accepted(read):
    events = read("text,rank,candidate,selected\nx,1,a,0\nx,2,b,1\ny,1,a,0\ny,2,b,0\n")
    assert [(event["outcome"], event.get("accepted_rank")) for event in events] == [
        ("accept", 2),
        ("reject", None),
    ]


def test_a_yes_on_some_rows_says_which_are_right(read):
    events = read("text,position,candidate,label\nx,0,a,0\nx,1,b,1\ny,0,a,0\ny,1,b,0\n")
    assert [event["oracle"] for event in events] == [["b"], [NOT_OFFERED]]


def test_without_ranks_the_scores_give_the_order(read):
    (event,) = read("text,candidate,score\nx,a,0.1\nx,b,0.9\n", row_per_candidate=True)
    assert event["candidates"] == [{"id": "b", "score": 0.9}, {"id": "a", "score": 0.1}]


def test_what_differs_between_the_rows_is_kept_by_rank(read):
    (event,) = read("text,rank,candidate,room,url\nx,1,a,r,u\nx,2,b,r,v\n")
    assert event["metadata"] == {"room": "r", "url": ["u", "v"]}


def test_a_missing_rank_is_refused_and_not_closed_up(read):
    events = read("text,rank,candidate\nx,1,a\nx,3,b\ny,1,a\n", row_per_candidate=True)
    assert "are [1, 3]" in events[0]
    assert ids(events[1]) == ["a"]


def test_a_rank_with_no_candidate_is_refused_too(read):
    assert "has no candidate" in read("text,rank,candidate\nx,1,\nx,2,b\n")[0]


def test_a_table_that_is_sorted_by_rank_stops_the_import(read):
    with pytest.raises(Refusal, match=r"row 4 has rank 2.*Sort the table"):
        read("text,rank,candidate\nx,1,a\ny,1,a\nx,2,b\ny,2,b\n")
