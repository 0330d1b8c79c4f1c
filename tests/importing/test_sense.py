"""Where the evidence says that a reading is wrong, the import stops and names the option. Events are by hand."""

import pytest

from firststrike.errors import Refusal

AB = [{"id": "a"}, {"id": "b"}]
LONG = "query,rank,hit\nx,1,a\nx,2,b\ny,2,a\ny,1,b\n"


@pytest.mark.parametrize(
    ("content", "message", "options", "field", "value"),
    [
        (
            "text,candidates,gold\nx,a; b,b\n",
            "'a; b'.*--list-separator ';'",
            {"list_separator": ";"},
            "candidates",
            AB,
        ),
        (
            'text,predicted,gold\nx,b,"a,b"\n',
            "'a,b'.*--list-separator ,",
            {"list_separator": ","},
            "oracle",
            ["a", "b"],
        ),
        (
            '{"text": "x", "nbest": "a b", "gold": "b"}\n' * 2,
            "'a b'.*space",
            {"list_separator": "space"},
            "candidates",
            AB,
        ),
        (
            "text,candidates,gold\nx,dim|warm,dim;warm\n" + "y,dim|warm,dim\n" * 9,
            r"row 2.*'dim;warm'.*--list-separator '; or \|'",
            {"list_separator": "; or |"},
            "oracle",
            ["dim", "warm"],
        ),
        (
            "text,gold\nx,dim;warm\ny,dim\nz,warm\n",
            r"'dim;warm'.*one id, say --list-separator '\|'",
            {"list_separator": "|"},
            "oracle",
            ["dim;warm"],
        ),
        (
            "text,gold,rank\nx,a,2\n",
            "'rank' could be the right answer's.*--map rank=metadata",
            {"mapping": {"rank": "metadata"}},
            "metadata",
            {"rank": "2"},
        ),
        (
            LONG,
            "'rank' counts up.*--map hit=candidates",
            {"mapping": {"hit": "candidates"}},
            "candidates",
            AB,
        ),
        (
            "text,candidates,selected\nx,a|b,1\ny,a|b,0\n",
            "'selected' holds '1'.*=accepted_index",
            {"mapping": {"selected": "accepted_index"}},
            "accepted_rank",
            2,
        ),
    ],
)
def test_it_stops_quotes_the_cell_and_names_the_option(read, content, message, options, field, value):
    with pytest.raises(Refusal, match=message):
        read(content)
    assert read(content, **options)[0][field] == value


@pytest.mark.parametrize(
    ("content", "field", "value"),
    [
        ('text,predicted,gold\nx,"SELECT a, b","SELECT a, c"\n', "oracle", ["SELECT a, c"]),
        (
            "text,predicted,gold\nx,play music,play\ny,play music,play music\n",
            "candidates",
            [{"id": "play music"}],
        ),
        ("text,predicted,gold\nx,New York,York\n" + "y,a,a\n" * 9, "oracle", ["York"]),
        ('text,predicted,gold\nx,"(1, 2)","(1, 3)"\n', "oracle", ["(1, 3)"]),
        ("""text,predicted,gold\nx,"('a', 'b')",b\n""", "candidates", AB),
        ("text,prediction,prediction_2\nx,a,b\n", "candidates", AB),
        ("text,candidate,candidate.1\nx,a,b\n", "candidates", AB),
        ("text,latency\nx,00:01.5\n", "latency_ms", 1500),
        ("text,predicted\nx,[turn on]\n", "candidates", [{"id": "turn on"}]),
        ('"text","user"\nx,NA\n', "participant", "NA"),
        ('{"text": "x", "user": NaN, "latency_ms": NaN}', "text", "x"),
        ("text,predicted,gold\nx,2.0,2.0\n", "oracle", ["2.0"]),
        ("""text,predicted,gold\nx,"('a', 'b')","('a', 'b')"\n""", "oracle", ["('a', 'b')"]),
        ("text,candidates,accepted\nx,a|b,1\ny,a|b,0\n", "outcome", "accept"),
        ("text,candidates,choice\nx,0|1,1\n", "accepted", "1"),
        ("user,text,rank\np,x,1\np,x,1\np,y,2\np,z,1\n", "accepted_rank", 1),
        ("text,gold,outcome,rank\nx,a,yes,2\n", "accepted_rank", 2),
        ("text,predicted,gold\nx,a;b,a;b\ny,a,b\n", "oracle", ["a;b"]),
        ('{"text": "x", "user": "ann", "user_id": 7}', "participant", "ann"),
        ('{"text": "x", "predicted": "a", "confidence": "high"}', "metadata", {"confidence": "high"}),
        ('{"text": "x", "date": "yesterday"}', "metadata", {"date": "yesterday"}),
        ('{"id": "i", "type": "interaction", "time": 1e9, "text": " x ", "accepted": "0"}', "accepted", "0"),
    ],
)
def test_what_only_looks_like_a_mistake_needs_no_option(read, content, field, value):
    assert read(content)[0][field] == value


def test_bars_may_separate_ids_beside_another_mark(read):
    (event,) = read("text,candidates,gold\nx,a|b,a;b\n", list_separator="; or |")
    assert (event["candidates"], event["oracle"]) == (AB, ["a", "b"])


def test_joined_ids_are_noticed_however_far_down(read):
    with pytest.raises(Refusal, match="row 2502"):
        read("text,predicted,gold\n" + "x,a,b\n" * 2500 + "y,a,a;b\n")


def test_whole_numbers_that_pandas_wrote_with_decimals_match(read):
    assert read("text,predicted,gold\nx,7,7.0\ny,8,\n")[0]["oracle"] == ["7"]


@pytest.mark.parametrize(
    ("heading", "waited"), [("Time taken (s)", 2000), ("WorkTimeInSeconds", 2000), ("wait_us", 0.002)]
)
def test_the_unit_in_a_mapped_heading_counts(read, heading, waited):
    assert read(f"text,{heading}\nx,2\n", mapping={heading: "latency_ms"})[0]["latency_ms"] == waited


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("text,predicted,gold\nx,On,on\ny,Off,off\n", "No right answer is among its candidates"),
        ("text,latency\nx,0.8\ny,1.2\n", "--map latency=latency_s"),
        ("text,predicted,gold\nx,a,a\n" + "y,a,NOT_FOUND\n" * 5, "--none NOT_FOUND"),
        ("text,predicted\nx,no_match\n", "--none no_match"),
        ("text,predicted\nx,ls -l | wc\n", "--list-separator none"),
        ("text,predicted\nx,a\nx,b\nx,c\n", "--row-per-candidate"),
        ("text\nПочему не работает свет на кухне?\n".encode("cp1251"), "windows-1251, which gives 'Почему"),
    ],
)
def test_what_is_only_odd_draws_a_warning(read, content, said):
    read(content)
    assert said in read.said()


def test_a_clean_file_draws_none(read):
    read("user,text,candidates,gold,accepted,latency\np,x,a|b,a,a,120\np,y,a|b,c,,140\n")
    assert read.said() == ""


@pytest.mark.parametrize(
    ("time", "cause"), [("March 2026", "not a date"), ("9:30", "not a date"), ("1 Mar 2026 9:30 IST", "IST")]
)
def test_a_time_is_never_completed_by_a_guess(read, time, cause):
    assert cause in read(f"text,time\nx,{time}\n")[0]
