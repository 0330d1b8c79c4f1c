"""Each sample gives the rows and figures of its expected.json, which an independent script worked out."""

import json
import warnings

import pytest
from pytest import approx

import firststrike
from firststrike.model.slots import pairs_of

OTLP = [
    *("genai.json", "genai-file.jsonl", "genai-retrieval.json", "javascript.json", "openai-v2-spans.json"),
    *("openinference.json", "openinference-long.json", "openinference-retrieval.json"),
    *("traceloop.json", "traceloop-0.47.json"),
]
RASA = ["fallback-broker.jsonl", "fallback-trackers.json", "helpdesk-events.jsonl"]
UBI = ["esci.ndjson", "chorus.ndjson"]


def expected(data, tool, name):
    files = json.loads((data / tool / "expected.json").read_text())["files"]
    return next(figures for names, figures in files.items() if name in names.split(", "))


def analyzed(path, **settings):
    with warnings.catch_warnings(action="ignore"):
        return firststrike.analyze(path, **settings)


def counts(study, metric):
    return list(study.report().filter(metric=metric).select("numerator", "denominator").row(0))


def comparable(candidates):
    return candidates and [
        (one["id"], one.get("score"), sorted(pairs_of(one.get("slots") or {}))) for one in candidates
    ]


@pytest.mark.parametrize("name", OTLP)
def test_traces(data, read, name):
    want = expected(data, "otlp", name)
    events = sorted(read((data / "otlp" / name).read_bytes()), key=lambda event: event["time"])
    assert [
        (event.get("participant"), event.get("session"), event["text"], comparable(event.get("candidates")))
        for event in events
    ] == [
        (row["participant"], row["session"], row["text"], comparable(row["candidates"]))
        for row in want["rows"]
    ]
    assert [event["latency_ms"] for event in events] == approx(
        [row["latency_ms"] for row in want["rows"]], abs=1e-3
    )
    assert len(events) + read.reading.passed_over.total() == want["spans"]
    study = analyzed(data / "otlp" / name)
    assert study.interactions["id"].to_list() == [row["id"] for row in want["rows"]]
    assert counts(study, "coverage") == want["coverage"]


def test_traces_with_no_content_give_nothing_but_the_setting_to_change(data, read):
    assert read((data / "otlp" / "openai-v2-logs.traces.json").read_bytes()) == []
    assert "CAPTURE_MESSAGE_CONTENT=span_only" in read.said()


@pytest.mark.parametrize("name", RASA)
def test_conversations(data, read, name):
    want = expected(data, "rasa", name)
    events = read((data / "rasa" / name).read_bytes())
    attempts = sorted((event for event in events if "text" in event), key=lambda event: event["time"])
    assert [
        (event["participant"], event["text"], event["candidates"][0]["id"], event["candidates"][0]["slots"])
        for event in attempts
    ] == [(row["participant"], row["text"], row["top"], row["slots"]) for row in want["rows"]]
    assert len(events) + read.reading.passed_over.total() == want["events"]
    study = analyzed(data / "rasa" / name)
    rejected = [outcome == "reject" for outcome in study.interactions["outcome"]]
    assert rejected == [row["outcome"] == "reject" for row in want["rows"]]
    assert len(events) - len(attempts) == want["explicit_accepts"]
    assert counts(study, "first_strike") == want["first_strike"]


@pytest.mark.parametrize("as_a_folder", [True, False])
def test_results_of_a_test(data, as_a_folder):
    folder = data / "rasa" / "nlu"
    study = analyzed(folder if as_a_folder else sorted(folder.iterdir()))
    assert counts(study, "accuracy") == expected(data, "rasa", "nlu/")["accuracy"]


@pytest.mark.parametrize("name", UBI)
def test_searches(data, read, name):
    want, study = expected(data, "ubi", name), analyzed(data / "ubi" / name)
    assert {
        (event["id"][:36], event["text"], len(event["candidates"]), event["accepted"], event["accepted_rank"])
        for event in study.interactions.to_dicts()
    } == {tuple(row.values()) for row in want["rows"]}
    assert study.interactions["participant"].n_unique() == want["participants"]
    assert [counts(study, key) for key in ("first_strike", "accepted_rank")] == [
        want["first_strike"],
        want["accepted_rank"],
    ]
    read((data / "ubi" / name).read_bytes())
    assert read.reading.passed_over["clicks without a query"] == want["clicks_without_query"]


@pytest.mark.parametrize(
    "name", ["otlp/genai-file.jsonl", "rasa/fallback-broker.jsonl", "rasa/nlu", "ubi/chorus.ndjson"]
)
def test_importing_again_adds_nothing(data, server, study, name):
    server.install.run("import", study.slug, data / name)
    assert ": 0 stored" in server.install.run("import", study.slug, data / name).stdout


@pytest.mark.parametrize("name", ["rasa/fallback-broker.jsonl", "rasa/nlu", "ubi/chorus.ndjson"])
def test_the_figures_do_not_depend_on_what_the_study_makes_of_silence(data, name):
    usual, *others = (
        analyzed(data / name, no_outcome=setting).report().select("metric", "value").rows()
        for setting in ("reject", "accept", "unknown")
    )
    assert others == [usual, usual]
