"""The OTLP/HTTP endpoint, as its specification and the Python SDK's exporter see it."""

import gzip
import json
import re
import shlex
from pathlib import Path

import pytest
from google.protobuf.wrappers_pb2 import BytesValue
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support.database import every_row
from tests.support.pages import listed, page_of, words
from tests.support.spans import START_NS, chat, message, request, span

PROTOBUF = {"Content-Type": "application/x-protobuf"}
STAMP, FEEDBACK = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[3] / "docs" / "other-tools.md").read_text(), re.S
)


class App:
    """Makes real spans, and keeps them."""

    def __init__(self):
        self.provider, self._kept = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
        self.provider.add_span_processor(SimpleSpanProcessor(self._kept))

    def turn(self, parent, call):
        tracer = self.provider.get_tracer("app")
        with (
            tracer.start_as_current_span("turn", attributes=parent),
            tracer.start_span("chat", attributes=call),
        ):
            pass
        return self._kept.get_finished_spans()[-2:]


@pytest.fixture
def exporter(study, monkeypatch):
    """Set up by nothing but the variables that the Connect page shows."""
    for line in page_of(study, "connect").select_one("#opentelemetry").string.splitlines():
        monkeypatch.setenv(*shlex.split(line)[1].split("=", 1))
    exporter = OTLPSpanExporter()
    yield exporter
    exporter.shutdown()


def post(study, body, status=200, headers=None):
    content = json.dumps(body) if isinstance(body, dict) else body
    headers = {"Content-Type": "application/json"} | (headers or {})
    reply = study.http.post(f"{study.path}/otlp/v1/traces", content=content, headers=headers)
    assert (reply.status_code, reply.headers["content-type"]) == (status, headers["Content-Type"])
    return reply


def test_the_sdks_spans_appear_on_the_dashboard_once_even_when_resent(study, exporter):
    spans = App().turn({"user.id": "p03"}, chat() | {"firststrike.outcome": "accept"})
    assert [exporter.export(spans) for _ in range(2)] == [SpanExportResult.SUCCESS] * 2
    page = page_of(study, "interactions")
    assert listed(page) == 1
    assert all(part in words(page.tbody) for part in ("wake me at seven", "set_alarm", "accepted", "p03"))


def test_the_documented_processor_names_the_participant_of_a_span_that_comes_alone(study, exporter):
    app = App()
    exec(STAMP, {"provider": app.provider})
    exporter.export(app.turn({}, chat())[:1])
    assert study.events()[0].items() >= {"participant": "p03", "session": "s1", "condition": "new"}.items()


def test_the_documented_feedback_reaches_its_span(study, exporter):
    call, _ = App().turn({}, chat())
    names = {"span": call}
    exec(FEEDBACK, names)
    exporter.export([call])
    study.post(names["feedback"])
    assert study.values()["first_strike"] == 1


def test_json_may_be_gzipped_and_chunked(study):
    packed = gzip.compress(json.dumps(request(span(1, chat()))).encode())
    assert post(study, iter([packed[:20], packed[20:]]), headers={"Content-Encoding": "gzip"}).json() == {}
    assert len(study.events()) == 1


@pytest.mark.parametrize(("body", "headers"), [({}, None), (b"", PROTOBUF)])
def test_an_empty_request_succeeds(study, body, headers):
    assert post(study, body, headers=headers).content in (b"{}", b"")


def test_a_damaged_span_gives_a_partial_success(study):
    reply = post(study, request(span(1, chat(), traceId="nonsense"), span(2, chat()))).json()[
        "partialSuccess"
    ]
    assert (reply["rejectedSpans"], "traceId" in reply["errorMessage"], len(study.events())) == ("1", True, 1)


def test_a_partial_success_is_in_protobuf_if_the_request_was(study):
    body = encode_spans(App().turn({}, chat() | {"firststrike.outcome": "maybe"})).SerializeToString()
    partial = ExportTraceServiceResponse.FromString(
        post(study, body, headers=PROTOBUF).content
    ).partial_success
    assert (partial.rejected_spans, "'maybe'" in partial.error_message) == (1, True)


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [(b"{", 400, 3), (b"[]", 400, 3), ({"resourceSpans": 1}, 400, 3), (request(*[{}] * 10_001), 413, 8)],
    ids=["cut", "array", "shape", "large"],
)
def test_bad_json_gets_a_status(study, body, status, code):
    assert post(study, body, status).json()["code"] == code


@pytest.mark.parametrize(
    ("headers", "status", "code"), [({}, 400, 3), ({"Authorization": "Bearer fsi_wrong"}, 401, 16)]
)
def test_bad_protobuf_or_a_wrong_key_gets_a_status_in_protobuf(study, headers, status, code):
    assert Status.FromString(post(study, b"\xff\xff", status, PROTOBUF | headers).content).code == code


def nested(content, *numbers):
    """Protobuf for the content within these fields, the outermost first, as trace.proto numbers them."""
    for number in reversed(numbers):
        content = (
            bytes([number << 3 | 2])
            + BytesValue(value=content).SerializeToString()[1:]
            + b"\0" * (not content)
        )
    return content


@pytest.mark.parametrize(
    "path",
    [(1,), (1, 2, 2, 11), (1, 2, 2, 9, 2, 5, 1, 6, 1), (15,)],
    ids=["resources", "events", "pairs in an array", "unknown"],
)
def test_protobuf_with_too_many_empty_parts_is_refused(study, path):
    body = gzip.compress(nested(nested(b"", path[-1]) * 500_001, *path[:-1]))
    assert "1,000,000 values" in Status.FromString(post(study, body, 413, PROTOBUF).content).message


def test_large_protobuf_within_the_limits_is_stored(study):
    spans = App().turn({"padding": "x" * 1_000_000, "score": 0.5, "offset": -1}, chat())
    post(study, encode_spans(spans).SerializeToString(), headers=PROTOBUF)
    assert len(study.events()) == 1


@pytest.mark.parametrize("comma", [",", "\\u002c"])
def test_json_within_an_attribute_counts_toward_the_limit(study, comma):
    body = json.dumps(request(span(1, chat() | {"gen_ai.input.messages": "@"})))
    reply = post(study, body.replace("@", "[" + f"0{comma}" * 1_000_000 + "0]"), 413)
    assert "1,000,000 values" in reply.json()["message"]


def test_what_spans_inherit_counts_toward_the_limit(study):
    children = (span(number, chat(), parent=1) for number in range(2, 30))
    body = request(span(1, {"firststrike.metadata.large": "x" * 1_000_000}), *children)
    assert "inherits" in post(study, body, 413).json()["message"]


def test_a_rate_limit_says_when_to_retry(install):
    study = install.serve(FIRSTSTRIKE_EVENTS_PER_MINUTE="1").new_study()
    post(study, request(span(1, chat()), span(2, chat())))
    assert int(post(study, b"", 429, PROTOBUF).headers["retry-after"]) > 0


def test_no_history_or_system_message_is_stored_even_of_a_rejected_span(install):
    study = install.serve().new_study()
    call = chat(history=[message("system", "a secret"), message("user", "a secret")])
    post(study, request(span(1, call), span(2, call, spanId="x"), span(3, call | {"firststrike.outcome": 1})))
    stored = str(every_row(install))
    assert ("wake me" in stored, "a secret" in stored) == (True, False)


def test_data_health_counts_other_spans_and_names_the_setting_for_content(study):
    post(study, request(span(1, {}), span(2, {}), span(3, {"gen_ai.operation.name": "chat"})))
    other, empty = map(words, page_of(study, "health").select("#dropped-spans tbody tr"))
    assert other.startswith("Neither a model call nor a retrieval")
    assert "2" in other
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only" in empty


def test_data_health_says_how_to_name_the_participant(study):
    post(study, request(span(1, chat())))
    assert "Set the attribute user.id" in words(page_of(study, "health").select_one("#warnings"))


def test_a_browser_on_another_site_may_export(study):
    preflight = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}
    reply = study.http.options(f"{study.path}/otlp/v1/traces", headers=preflight)
    assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, "*")


def test_a_parent_that_comes_later_gives_its_participant_and_outcome(study, exporter):
    for finished in App().turn({"user.id": "p03", "firststrike.outcome": "accept"}, chat()):
        exporter.export([finished])
    (row,) = study.table("interactions.csv")
    assert (row["participant"], row["outcome"]) == ("p03", "accept")


@pytest.mark.parametrize("own", [{}, {"firststrike.outcome": "reject"}])
def test_a_parent_that_comes_later_gives_its_task_and_right_answer(study, exporter, own):
    for finished in App().turn({"firststrike.task": "t1", "firststrike.oracle": "a secret"}, chat() | own):
        exporter.export([finished])
    (row,) = study.table("interactions.csv")
    assert (row["task"], row["oracle"]) == ("t1", '["a secret"]')
    assert "a secret" not in study.get("events.jsonl", anonymous="true").text


def test_erasure_reaches_a_call_that_only_a_late_parent_names(study, exporter):
    for finished in App().turn({"user.id": "p03"}, chat()):
        exporter.export([finished])
    study.send("participants/p03", None, method="DELETE")
    assert study.events() == []


def test_a_retrieval_before_the_model_call_is_no_failed_attempt(study):
    found = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": "alarm", "user.id": "p"}
    post(study, request(span(1, found)))
    post(study, request(span(2, chat() | {"user.id": "p", "firststrike.outcome": "accept"})))
    assert study.values()["first_strike"] == 1


def test_of_a_flattened_prompt_only_the_last_words_are_stored(study):
    post(study, request(span(1, chat("System: Be brief.\nHuman: hello\nAI: Hello.\nHuman: wake me"))))
    assert study.events()[0]["text"] == "wake me"


def test_a_late_span_names_only_the_calls_under_it(study):
    post(study, request(span(2, chat(), parent=1), span(5, chat(), parent=4)))
    ends = {number: {"endTimeUnixNano": START_NS + (number + 2) * 10**9} for number in (1, 4)}
    post(study, request(*(span(n, {"user.id": f"p{n}"}, parent=9, **end) for n, end in ends.items())))
    assert [row["participant"] for row in study.table("interactions.csv")] == ["p1", "p4"]


def test_a_call_goes_if_its_late_parent_names_someone_who_was_erased(study, exporter):
    study.post({"participant": "p03", "text": "a"})
    study.send("participants/p03", None, method="DELETE")
    for finished in App().turn({"user.id": "p03"}, chat()):
        exporter.export([finished])
    assert study.events() == []


def test_a_late_parent_can_make_a_call_a_trial(study, exporter):
    for finished in App().turn({"user.id": "firststrike-trial"}, chat()):
        exporter.export([finished])
    assert study.report()["counts"]["interactions"] == 0


def test_overview_warns_of_calls_that_no_parent_ever_named(study):
    post(study, request(span(2, chat(), parent=1)))
    assert "1 span had no participant" in study.html()


def test_typed_words_that_look_like_a_speaker_are_kept(study):
    post(study, request(span(1, chat("Reset this\nuser: jsmith"))))
    assert study.events()[0]["text"] == "Reset this\nuser: jsmith"
