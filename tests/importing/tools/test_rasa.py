import csv
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.logs import START, said

SURE = [{"name": "greet", "confidence": 0.9}, {"name": "bye", "confidence": 0.1}]
UNSURE = [{"name": "nlu_fallback", "confidence": 0.6}, {"name": "greet", "confidence": 0.4}]
LISTEN = {"event": "action", "name": "action_listen"}


def typed(text, ranking=SURE, entities=(), **more):
    parse = {"intent": ranking[0], "intent_ranking": ranking, "entities": list(entities)}
    return {"event": "user", "text": text, "parse_data": parse, **more}


def conversation(*events, sender="p"):
    return [
        {"sender_id": sender, "timestamp": START + n, **event} for n, event in enumerate([LISTEN, *events])
    ]


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def test_conversations_may_be_interleaved_and_out_of_order(read):
    first = conversation(typed("one"), {"event": "action", "name": "action_default_fallback"})
    events = read(lines([*first, *conversation(typed("two"), sender=7)][::-1]))
    assert {event["participant"]: event.get("outcome") for event in events} == {"p": "reject", "7": None}


def test_a_rewind_alone_is_no_reject(read):
    assert read(lines(conversation(typed("hi"), {"event": "rewind"})))[0].get("outcome") is None


def test_a_message_with_no_id_that_the_fallback_logs_again_counts_once(read):
    again = [{"event": "action", "name": "action_two_stage_fallback"}, {"event": "rewind"}, typed("hi")]
    events = read(lines(conversation(typed("huh", UNSURE), typed("hi"), *again, typed("hi"))))
    assert [event["text"] for event in events] == ["huh", "hi", "hi"]


def test_entities_become_slots_by_role_and_once_for_each_place(read):
    entities = [
        {"entity": "city", "role": "to", "value": "Oslo", "start": 3},
        *[{"entity": "size", "value": "big", "start": 9}] * 2,
        {"entity": "size", "value": "small", "start": 20},
    ]
    (event,) = read(lines(conversation(typed("t", entities=entities))))
    assert event["candidates"][0]["slots"] == {"city.to": "Oslo", "size": ["big", "small"]}


@pytest.mark.parametrize("separator", [",", ";"])
def test_the_sql_table_reads_as_the_brokers_messages_do(read, separator):
    events = conversation(typed("huh", UNSURE), typed("/greet"), typed("hi"))
    table = io.StringIO()
    writer = csv.writer(table, delimiter=separator)
    writer.writerow(["id", "sender_id", "type_name", "data"])
    for number, event in enumerate(events):
        data = {name: value for name, value in event.items() if name != "sender_id"}
        writer.writerow([number, "p", event["event"], json.dumps(data)])
    assert read(table.getvalue()) == read(lines(events))


def test_a_damaged_event_is_named_and_costs_no_other(read):
    tracker = {"sender_id": "p", "events": conversation(typed("hi"), typed("bad", timestamp="noon"))}
    good, bad = read(json.dumps(tracker, indent=2))
    assert good["text"] == "hi"
    assert bad == "log, line 1, event 3, None: The event is damaged: timestamp can't be 'noon'."


def test_a_log_with_no_fallback_is_warned_of(read):
    read(lines(conversation(typed("hi"))))
    assert "include_events=ALL" in read.said()


def test_errors_without_their_successes_are_warned_of(read):
    read(json.dumps([{"text": "t", "intent": "a", "intent_prediction": {"name": "b", "confidence": 0.5}}]))
    assert "--successes" in read.said()


def test_a_longer_dump_adds_the_answer_that_came_since(install):
    events = conversation(typed("huh", UNSURE), typed("/greet"))
    for size, first_strike in ((2, 0), (3, 1)):
        install.run("import", "bot", install.write("dump.jsonl", events[:size]))
        assert (
            install.report("bot")["rows"][0].items()
            >= {"metric": "first_strike", "value": first_strike}.items()
        )


def test_its_messages_count_as_accepted_and_other_events_stay_as_the_study_reads_them(study):
    study.post([said("q", condition="app", outcome="give_up"), said("r", condition="app", candidates=["a"])])
    install = study.server.install
    install.run(
        "import", study.slug, install.write("dump", conversation(typed("hi"))), "--fill", "condition=bot"
    )
    first_strike = [study.values(condition=name)["first_strike"] for name in ("bot", "app")]
    assert (first_strike, study.http.get(study.path).json()["no_outcome"]) == ([1, 0], "reject")
    assert "counts as accepted" in study.html()


def test_replay_calls_a_rasa_server(install):
    class StandIn(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
            self.send_response(200 if self.path == "/model/parse" else 404)
            self.end_headers()
            parse = typed(text, UNSURE, [{"entity": "name", "value": text}])["parse_data"]
            self.wfile.write(json.dumps({"text": text, **parse}).encode())

    log = [said(text=text, oracle=["greet"], oracle_slots={"name": "Ada"}) for text in ("Ada", "Bob")]
    install.run("import", "s", install.write("log", log))
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as rasa:
        threading.Thread(target=rasa.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{rasa.server_port}/model/parse"
        done = install.run("replay", "s", "--name", "n", "--url", url, "--format", "json")
        rasa.shutdown()
    # By hand: greet is first for both once the fallback is dropped, and the name is right for one.
    values = {row["metric"]: row["value"] for row in json.loads(done.stdout)["rows"]}
    assert (values["accuracy"], values["frame_accuracy"]) == (1, 0.5)


def test_a_damaged_messages_fallback_is_not_laid_on_the_message_before(read):
    fallback = {"event": "action", "name": "action_default_fallback"}
    good, bad = read(lines(conversation(typed("hello"), typed("huh") | {"parse_data": 7}, fallback)))
    assert (good["text"], good.get("outcome")) == ("hello", None)
    assert "damaged" in bad


def test_a_message_with_no_text_is_named(read):
    assert "it has no text" in read(lines(conversation(typed(None))))[0]


def test_a_button_in_a_later_session_accepts_nothing(read):
    events = read(lines(conversation(typed("huh", UNSURE), {"event": "session_started"}, typed("/greet"))))
    assert [event["outcome"] for event in events] == ["reject"]


def test_dumps_that_overlap_add_only_what_is_new(install):
    session = {"event": "session_started"}
    days = conversation(session, typed("one"), session, typed("two"), session, typed("three"))
    install.run("import", "s", install.write("a.jsonl", days[:5]))
    assert (
        "1 stored, 1 already there" in install.run("import", "s", install.write("b.jsonl", days[3:])).stdout
    )


@pytest.mark.parametrize(
    "content",
    [
        '{"text": "hi", "candidates": ["a"], "predicted_entities": []}',
        '{"text": "hi", "intent_prediction": "a"}',
        'sender_id,text,outcome\np,hi,yes\np,"action_listen",no',
    ],
)
def test_a_plain_file_that_shares_a_word_with_rasa_is_read_as_itself(read, content):
    assert read(content)[0]["text"] == "hi"
