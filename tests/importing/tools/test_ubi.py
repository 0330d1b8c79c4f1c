import json
import warnings

import firststrike
from tests.support.logs import START


def query(text="lamp", second=0, **more):
    return {
        "query_id": "q",
        "client_id": "c",
        "user_query": text,
        "timestamp": (START + second) * 1000,
        **more,
    }


def event(action, object_id, second=1, ordinal=1, **more):
    attributes = {"object": {"object_id": object_id}, "position": {"ordinal": ordinal}}
    return {
        "action_name": action,
        "query_id": "q",
        "timestamp": (START + second) * 1000,
        "event_attributes": attributes,
        **more,
    }


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_the_earliest_click_in_another_file_is_ranked_by_its_object(tmp_path):
    (tmp_path / "events").write_text(
        lines(event("click", 7, second=9), event("click", 9, second=2, ordinal=0))
    )
    (tmp_path / "queries").write_text(lines(query(query_response_hit_ids=[7, 8, 9])))
    with warnings.catch_warnings(action="ignore"):
        study = firststrike.analyze([tmp_path / "events", tmp_path / "queries"])
    assert study.interactions.select("accepted", "accepted_rank").rows() == [("9", 3)]


def test_impressions_stand_in_for_hits_in_the_order_of_their_ordinals(read):
    shown = [
        event("impression", name, ordinal=ordinal)
        for name, ordinal in (("c", 10), ("b", 2), ("a", 1), ("a", 1))
    ]
    assert [candidate["id"] for candidate in read(lines(query(), *shown))[0]["candidates"]] == ["a", "b", "c"]


def test_a_reply_to_a_search_reads_as_its_records_do(read):
    records = [query(), event("click", "a")]
    reply = {"took": 3, "hits": {"hits": [{"_id": "x", "_source": record} for record in records]}}
    assert read(json.dumps(reply, indent=1)) == read(lines(*records))


def test_a_click_with_no_attributes_is_an_accept_of_something_unknown(read):
    _, click = read(lines(query(), event("click", "a", event_attributes=None)))
    assert (click["outcome"], "accepted" in click) == ("accept", False)


def test_clicks_without_their_queries_are_counted(read):
    assert read(lines(event("click", "a"), event("click", "a", query_id=None))) == []
    assert "2 of the clicks belong to no query" in read.said()


def test_a_damaged_record_is_named_and_costs_no_other(read):
    good, *bad = read(
        lines(query(), query(timestamp="noon"), query(query_response_hit_ids="a")) + '{"query_id": "cu'
    )
    assert good["text"] == "lamp"
    assert [fault.partition(", None")[0].partition(", time")[0] for fault in bad] == [
        f"log, line {n}" for n in (2, 3, 4)
    ]


def test_a_mapping_reads_the_file_as_a_table(read):
    (read_as_told,) = read(lines(query()), mapping={"user_query": "text"})
    assert read_as_told["metadata"]["query_id"] == "q"


def test_an_event_with_no_action_is_named_and_takes_no_click(read):
    search, click, bad = read(lines(query(), event(None, 7), event("click", 7, second=2)))
    assert (search["text"], click["accepted"]) == ("lamp", "7")
    assert "no action_name" in bad


def test_queries_are_not_stored_again_when_their_events_come(install):
    queries = install.write("q.jsonl", [query(query_response_hit_ids=[7])])
    install.run("import", "s", queries)
    both = install.run("import", "s", queries, install.write("e.jsonl", [event("click", 7, session_id="s")]))
    assert "1 stored, 1 already there" in both.stdout


def test_a_reply_that_holds_only_some_hits_is_warned_of(read):
    read(json.dumps({"hits": {"total": {"value": 5000}, "hits": [{"_source": query()}]}}))
    assert "fewer records than it found" in read.said()


def test_a_click_on_a_later_page_has_its_rank_in_the_whole_list(tmp_path):
    later = query(second=1, query='{"from": 2}', query_response_hit_ids=[9, 10])
    (tmp_path / "log").write_text(lines(query(query_response_hit_ids=[7, 8]), later, event("click", 10, 5)))
    with warnings.catch_warnings(action="ignore"):
        assert firststrike.analyze(tmp_path / "log").interactions["accepted_rank"].to_list() == [4]
