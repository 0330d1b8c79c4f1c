"""Which row is the header, and which rows are data. The texts expected are read off each file by eye."""

import pytest

from firststrike.errors import Refusal

QUALTRICS = "StartDate,ResponseId,Q7\nStart Date,Response ID,What would you say?\n"
IDS = '"{""ImportId"":""startDate""}","{""ImportId"":""_recordId""}","{""ImportId"":""QID7""}"\n'
ANSWERS = "2026-03-01,R_1,a\n2026-03-01,R_2,b\n"


def texts(events):
    return [event["text"] for event in events]


@pytest.mark.parametrize(
    "content",
    [
        "Query,Our Intent,Their Intent\na,time,date\nb,x,y\n",
        "Query,Our Intent,Their Intent\na,x,y\nb,time,date\n",
        "Participant,p03,Date,March\ntext,predicted,gold,room\na,x,x,1\nb,y,y,1\n",
        "Study,Pilot\nMonth,March\ntext,gold\na,x\nb,y\n",
        '"text" "gold"\n"1" "a" "x"\n"2" "b" "y"\n',
        'text\tgold\tn\na\t"5 inch\t1\nb\t7 inch"\t2\n',
    ],
)
def test_no_row_of_data_is_lost(read, content):
    assert texts(read(content)) == ["a", "b"]


def test_data_that_names_a_field_is_not_taken_for_an_unknown_header(read):
    with pytest.raises(Refusal, match="only 'Said', 'Ours', 'Theirs'"):
        read("Said,Ours,Theirs\na,x,y\nb,x,x\nping her,message,y\nc,y,y\n")


@pytest.mark.parametrize("content", [QUALTRICS + IDS + ANSWERS, QUALTRICS + ANSWERS])
def test_the_further_headers_of_qualtrics_are_no_participants(read, content):
    events = read(content, mapping={"Q7": "text", "ResponseId": "participant"})
    assert [event["participant"] for event in events] == ["R_1", "R_2"]


def test_a_title_as_wide_as_the_table_is_pointed_out(read):
    read("Our,pilot\ntext,gold\na,x\n")
    assert "--header-row 1" in read.said()


def test_the_header_row_can_be_named(read):
    assert texts(read("text,gold\nquery,label\na,x\n", header_row=2)) == ["a"]


def test_r_marks_a_missing_value_by_leaving_it_bare(read):
    content = '"","text","gold"\n"1","a",NA\n"2","NA said","x"\n'
    assert read(content) == [{"text": "a"}, {"text": "NA said", "oracle": ["x"]}]


def test_r_escapes_quotes_with_a_backslash(read):
    assert texts(read('"text"\t"gold"\n"1"\t"say \\"hi\\""\t"x"\n')) == ['say "hi"']


def test_a_second_header_in_another_order_stops_the_import(read):
    with pytest.raises(Refusal, match="Row 3 is the header again"):
        read("text,gold\na,x\ngold,text\ny,b\n")
