import pytest

from firststrike.analysis.measures.catalog import MEASURES
from firststrike.reports.exports.table import ROWS_PER_CHUNK
from tests.support.logs import messy_log, said
from tests.support.servers import values


def test_an_empty_study_has_a_null_row_for_every_measure(study):
    assert study.values() == dict.fromkeys(measure.key for measure in MEASURES)
    assert study.report(by="condition")["rows"] == []
    assert study.get("interactions.csv").content.decode("utf-8-sig").startswith("id,")
    assert study.table("negotiations.csv") == study.table("report.csv", by="day") == study.events() == []


def test_negotiations_are_cut_before_filters_and_follow_their_first_attempt(study):
    study.post(
        [
            said(time="2026-03-01T23:59Z", latency_ms=1),
            said(time="2026-03-02T00:00Z", latency_ms=3, outcome="accept"),
        ]
    )
    before, after = study.values(to="2026-03-02"), study.values(**{"from": "2026-03-02"})
    assert (before["path_length"], before["latency_mean"]) == (2, 1)
    assert (after["path_length"], after["latency_mean"]) == (None, 3)


def test_filters_select_the_same_interactions_in_every_output(study):
    events = messy_log(1)
    study.post(events)
    filters = {"condition": ["x", "y"], "participant": "p"}
    wanted = [
        e["id"]
        for e in events
        if "text" in e and e.get("participant") == "p" and e.get("condition") in ("x", "y")
    ]
    report = study.report(**filters)
    assert report["counts"]["interactions"] == len(wanted) > 0
    assert [row["id"] for row in study.table("interactions.csv", **filters)] == wanted
    assert len(study.table("negotiations.csv", **filters)) == report["counts"]["negotiations"]
    exported = study.events(**filters)
    assert [e["id"] for e in exported if "text" in e] == wanted
    assert {e["interaction"] for e in exported if "interaction" in e} <= set(wanted)
    in_csv = {
        row["metric"]: float(row["value"]) if row["value"] else None
        for row in study.table("report.csv", **filters)
    }
    assert in_csv == values(report)
    assert study.report(without="condition")["counts"]["interactions"] == sum(
        "text" in e and "condition" not in e for e in events
    )
    assert study.report(condition="nobody")["counts"]["interactions"] == 0


def test_overrides_apply_and_the_oracle_used_is_named(study):
    study.post(said(candidates=["a", "b"], accepted="b"))
    assert (study.values()["top_n_recall"], study.values(top_n=1)["top_n_recall"]) == (1, 0)
    assert study.report()["settings"]["oracle"] == "accepted"
    assert study.values(oracle="labels")["top_n_recall"] is None
    for route in ("report.csv", "interactions.csv", "negotiations.csv"):
        assert study.table(route)[0]["oracle_used"] == "accepted"


@pytest.mark.parametrize(
    "params", [{"by": "colour"}, {"top_n": 0}, {"oracle": "x"}, {"from": "soon"}, {"conditon": "a"}]
)
def test_a_bad_parameter_is_named(study, params):
    assert next(iter(params)) in study.get("report", 422, **params).json()["message"]


def test_exported_events_give_the_same_report_in_another_study(server, study):
    study.post([*messy_log(3), said(colour="red"), said()])
    copy = server.new_study()
    assert copy.post(study.get("events.jsonl").content)["rejected"] == []
    assert copy.report(by="condition")["rows"] == study.report(by="condition")["rows"]
    assert copy.report()["counts"] == study.report()["counts"]


def test_streamed_files_have_every_row_across_chunks(study):
    count = ROWS_PER_CHUNK + 1
    events = [said(id=str(n), outcome="accept") for n in range(count)]
    study.post(events[:1])
    study.post(events[1:])
    for route in ("interactions.csv", "negotiations.csv"):
        assert [row["id"] for row in study.table(route)] == [str(n) for n in range(count)]
        assert study.get(route).content.count(b"\n") == count + 1
    assert len(study.events()) == count


def test_a_negotiations_row(study):
    study.post(
        [said(id="a", text="one", time=100), said(text="two", time=130, candidates=["x", "y"], accepted="y")]
    )
    (row,) = study.table("negotiations.csv")
    expected = {"id": "a", "attempts": "2", "result": "accepted", "first_strike": "0", "accepted": "y"}
    expected |= {"accepted_rank": "2", "duration_s": "30.0", "first_text": "one", "last_text": "two"}
    assert row.items() >= expected.items()
