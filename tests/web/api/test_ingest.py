import gzip
import json
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.logs import messy_log, said


def test_a_bad_event_costs_only_itself_and_shows_on_the_health_page(study):
    reply = study.post([said(id="a"), said(id="b", latency_ms=-5), said(id="c", colour="red")])
    assert (reply["stored"], reply["duplicates"], reply["ids"]) == (2, 0, ["a", None, "c"])
    assert [(r["index"], r["code"], r["field"]) for r in reply["rejected"]] == [
        (1, "out_of_range", "latency_ms")
    ]
    assert [(w["index"], w["code"]) for w in reply["warnings"]] == [(2, "unknown_field")]
    assert reply["rejected"][0]["message"] in study.html("health")
    assert json.loads(study.html("health/rejected.jsonl")) == said(id="b", latency_ms=-5)


@pytest.mark.parametrize("body", ['{"text": 1}', "not json", "[1, 2]"])
def test_a_request_with_nothing_to_store_is_422(study, body):
    reply = study.post(body, 422)
    assert reply["stored"] == 0
    assert len(reply["rejected"]) == len(reply["ids"]) > 0


@pytest.mark.parametrize(
    "content_type", ["text/plain", "application/x-www-form-urlencoded", "application/json"]
)
def test_any_content_type_and_gzip(study, content_type):
    body = gzip.compress(b'{"text": "a"}\r\n{"text": ""}\r\n')
    assert study.post(body, headers={"Content-Type": content_type, "Content-Encoding": "gzip"})["stored"] == 2


def test_limits_are_refused_by_name_and_store_nothing(study):
    assert "10,000" in study.post([{"text": ""}] * 10_001, 413)["message"]
    assert "20 MB" in study.post(b" " * 21_000_000, 413)["message"]
    assert "20 MB" in study.post(gzip.compress(b" " * 100_000_000, 1), 413)["message"]
    assert study.post(gzip.compress(b'{"text": ""}')[:-4], 400)["code"] == "bad_gzip"
    assert study.events() == []
    assert "too_many_events" in study.html("health")
    assert study.post([{"text": ""}] * 10_000)["stored"] == 10_000


def test_a_resend_is_a_duplicate_however_it_is_spelt_and_other_content_is_refused(study):
    study.post([said(id="a", latency_ms=5), said(id="b", time="2026-03-01T09:00")])
    study.send("", {"timezone": "Asia/Tokyo"}, method="PATCH")
    again = [{"latency_ms": 5.0, "session": None, **said(id="a")}, said(id="b", time="2026-03-01T09:00")]
    assert study.post(again)["duplicates"] == 2
    assert study.post(study.events())["duplicates"] == 2
    assert study.post(said(id="a", latency_ms=6), 422)["rejected"][0]["code"] == "id_conflict"
    assert study.values()["latency_mean"] == 5


def test_a_resend_then_a_correction_counts_once_everywhere(study):
    event = said(id="a", time="2026-03-01T09:00Z", candidates=["x", "y"], accepted="x")
    assert study.post([event, event])["duplicates"] == 1
    assert study.values()["first_strike"] == 1
    study.post({"type": "feedback", "interaction": "a", "outcome": "reject", "time": "2026-03-02T09:00Z"})
    assert study.values()["first_strike"] == 0
    assert "0 of 1 negotiations" in study.html()
    assert [(row["outcome"], row["accepted"]) for row in study.table("interactions.csv")] == [("reject", "")]


def test_two_ids_with_one_timestamp_keep_their_arrival_order(study):
    study.post([said(id="z", time=1e9, outcome="reject"), said(id="a", time=1e9, outcome="accept")])
    assert [row["id"] for row in study.table("interactions.csv")] == ["z", "a"]
    assert study.values()["path_length"] == 2


def test_the_latest_rating_of_an_interaction_counts_and_leaves_the_outcome_alone(study):
    rate = {"type": "feedback", "interaction": "a"}
    study.post(
        [
            said(id="a", outcome="accept"),
            rate | {"speed_rating": 2, "time": 20},
            rate | {"speed_rating": 5, "time": 10},
        ]
    )
    assert (study.values()["speed_rating"], study.values()["first_strike"]) == (2, 1)


@pytest.mark.parametrize("odd", ["a\0b", "a\ud800b"])
def test_nul_and_lone_surrogates_are_stored_with_a_warning(study, odd):
    reply = study.post([said(), said(odd, text=odd, candidates=[odd]), said(text=odd, latency_ms=odd)])
    assert {warning["field"] for warning in reply["warnings"]} == {"text", "participant", "candidates"}
    stored = study.events()[1]
    assert stored["text"] == stored["participant"] == stored["candidates"][0]["id"] == "a\ufffdb"


def test_one_instant_has_one_day_whatever_its_offset_and_the_servers_zone(study):
    study.post([said(time="2026-03-01T00:30+09:00"), said(time="2026-02-28T15:30Z")])
    assert {(row["time"], row["day"]) for row in study.table("interactions.csv")} == {
        ("2026-02-28T15:30:00.000000+00:00", "2026-02-28")
    }
    assert study.html("interactions").count("2026-02-28 15:30:00") == 2
    study.post([said(name, time="2026-03-09T12:00Z", outcome="accept") for name in "abcdefghij"])
    assert "2026-02-28," in study.html(csv="first_strike-over-time")
    study.send("", {"timezone": "Asia/Seoul"}, method="PATCH")
    assert study.report(by="day")["rows"][0]["group"] == {"day": "2026-03-01"}


def test_feedback_waits_across_a_restart(install):
    study = install.serve().new_study()
    study.post([{"type": "feedback", "interaction": name, "outcome": "accept"} for name in ("late", "never")])
    study.server.stop()
    study = install.serve().study(study.slug)
    study.post(said(id="late"))
    assert (study.values()["first_strike"], study.report()["counts"]["orphans"]) == (1, 1)
    assert "<code>never</code>" in study.html("health")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_what_was_acknowledged_survives_a_signal_straight_after(install, how):
    study = install.serve().new_study()
    with ThreadPoolExecutor(8) as pool:
        ids = [reply["ids"][0] for reply in pool.map(study.post, [said()] * 300)]
    study.server.stop(how)
    assert sorted(event["id"] for event in install.serve().study(study.slug).events()) == sorted(ids)


@pytest.mark.parametrize("seed", range(6))
def test_batching_resending_and_order_never_change_a_report(server, seed):
    events, rng = messy_log(seed), random.Random(seed)
    plain, jumbled = server.new_study(), server.new_study()
    plain.post(events)
    pile = events + rng.choices(events, k=40)
    rng.shuffle(pile)
    while pile:
        size = rng.choice([1, 3, 40])
        jumbled.post(pile[:size])
        pile = pile[size:]
        if rng.random() < 0.3:
            jumbled.report()
    for by in ([], ["condition", "situation"], ["participant", "day"]):
        first, second = plain.report(by=by), jumbled.report(by=by)
        assert (first["rows"], first["counts"]) == (second["rows"], second["counts"])
