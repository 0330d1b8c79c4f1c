"""`analyze` on each kind of input. Figures are worked by hand, or are another path's on the same events."""

import io
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from firststrike import BadEvents, Refusal, analyze
from tests.support.logs import messy_log, said, values_in
from tests.test_main_job import BY_HAND, LOG


def headline(study):
    return {key: values_in(study.report())[key] for key in BY_HAND}


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, pl.scan_csv], ids=["pandas", "polars", "lazy"])
def test_a_frame(read):
    assert headline(analyze(read(io.BytesIO(LOG.encode())))) == approx(BY_HAND)


@pytest.mark.parametrize("spelled", [str, lambda path: path, lambda path: [path]])
def test_a_file(tmp_path, spelled):
    (tmp_path / "log.csv").write_text(LOG)
    assert headline(analyze(spelled(tmp_path / "log.csv"))) == approx(BY_HAND)


def test_dicts_give_the_servers_rows(study):
    events = messy_log(1)
    study.post(events)
    with pytest.warns(match="not among the candidates"):
        found = analyze(iter(events)).report(by="condition").to_dicts()
    served = study.report(by="condition")["rows"]
    assert found == [row.pop("group") | row for row in served]


@pytest.mark.filterwarnings("ignore:events", "ignore:the frame")
@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        lambda events: pd.DataFrame(events).convert_dtypes(),
        lambda events: pd.DataFrame(events).to_dict("records"),
        lambda events: pl.DataFrame(events, infer_schema_length=None),
    ],
    ids=["pandas", "nullable pandas", "records", "polars"],
)
def test_the_gaps_of_a_frame_are_absent_fields(convert):
    events = messy_log(3)
    assert values_in(analyze(convert(events)).report()) == approx(values_in(analyze(events).report()))


@pytest.mark.filterwarnings("ignore:events", "ignore:the frame")
def test_our_own_frame_reads_back_to_the_same_rows():
    events = [event | {"metadata": {"size": 7}} for event in messy_log(1) if "text" in event]
    events[0]["candidates"] = [{"id": "a", "score": 0.5}, {"id": "b", "slots": {"x": [1]}}, *"cdefghi"]
    events[0]["oracle_slots"] = {"x": 1}
    frame = analyze(events).interactions
    assert analyze(frame).interactions.equals(frame)


@pytest.mark.parametrize("convert", [list, pd.DataFrame])
def test_numpy_and_datetime_values_are_read(convert):
    event = said(
        np.int64(7),
        time=np.datetime64("2026-03-01T09:30:00.000000000"),
        candidates=np.array(["a", "b"]),
        accepted_rank=np.int32(2),
        latency_ms=timedelta(seconds=0.25),
    )
    row = (
        analyze(convert([event])).interactions.select("participant", "time", "accepted", "latency_ms").row(0)
    )
    assert row == ("7", datetime(2026, 3, 1, 9, 30, tzinfo=UTC), "b", 250)


def test_a_named_index_is_a_column():
    frame = pd.DataFrame([said("ann"), said("bo")]).set_index("participant")
    assert analyze(frame).interactions["participant"].to_list() == ["ann", "bo"]


def test_other_columns_of_a_frame_keep_their_types():
    frame = pl.DataFrame({"text": ["a", "b"], "tokens": [3, None], "cached": [True, False]})
    found = analyze(frame).interactions
    assert found.select("metadata.tokens", "metadata.cached").rows() == [(3, True), (None, False)]


def test_a_guessed_column_is_named_in_a_warning():
    with pytest.warns(match="utterance is read as text"):
        analyze(pl.DataFrame({"utterance": ["hello"]}))


def test_a_column_is_mapped():
    study = analyze(pl.DataFrame({"said": ["hello"]}), map={"said": "text"})
    assert study.interactions["text"].to_list() == ["hello"]


def test_settings_are_keywords():
    events = [said(candidates=["a", "b"], oracle=["b"])]
    assert [values_in(analyze(events, top_n=n).report())["top_n_recall"] for n in (1, 2)] == [0, 1]


def test_one_error_lists_every_bad_event():
    with pytest.raises(BadEvents) as raised:
        analyze([said(), {"participant": "p"}, said(latency_ms=-1), *[7] * 30])
    assert len(raised.value.problems) == 32
    for words in ("events[1]: text is required", "events[2]: latency_ms must be", "and 12 more"):
        assert words in str(raised.value)


def test_bad_events_can_be_skipped_with_a_warning():
    with pytest.warns(match=r"events\[1\]: text is required"):
        assert len(analyze([said(), {}], skip_bad=True).interactions) == 1


@pytest.mark.parametrize(
    ("events", "options", "words"),
    [
        ([said()], {"topn": 3}, "Did you mean top_n"),
        ([said()], {"map": {"a": "text"}}, "pass a frame or a file"),
        ("nowhere.csv", {}, "nowhere.csv can't be read"),
        (None, {}, "dicts, a frame or a file's path"),
        (pl.DataFrame({"text": ["a"]}), {"dates": "european"}, "day-first"),
        (pl.DataFrame({"words": ["a"]}), {}, "no column for the text"),
    ],
)
def test_a_mistake_is_named(events, options, words):
    with pytest.raises(Refusal, match=words):
        analyze(events, **options)


def loaded_by(code):
    script = f"import sys, json; before = set(sys.modules); {code}; print(json.dumps([*set(sys.modules) - before]))"
    names = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    return {*names, *(name.partition(".")[0] for name in names)}


def test_it_loads_no_database_or_web_code():
    loaded = loaded_by("import firststrike; firststrike.analyze([{'text': 't'}]).report()")
    assert "polars" in loaded
    assert not loaded & {
        "sqlalchemy",
        "fastapi",
        "starlette",
        "firststrike.web",
    }


def test_the_client_still_loads_only_the_standard_library():
    packages = {name for name in loaded_by("import firststrike.client") if "." not in name}
    assert packages - sys.stdlib_module_names == {"firststrike"}


def test_a_time_span_keeps_its_unit_under_a_name_in_seconds():
    frame = pl.DataFrame({"text": ["a"], "waited": [timedelta(seconds=2)]})
    assert analyze(frame, map={"waited": "latency_s"}).interactions["latency_ms"].item() == 2000


def test_nan_in_the_metadata_is_a_missing_value():
    study = analyze([said(metadata={"cost": cost}) for cost in (1.5, float("nan"))])
    assert study.interactions["metadata.cost"].to_list() == [1.5, None]


def test_accepted_class_numbers_are_ids_and_not_yes_or_no():
    frame = pl.DataFrame({"text": ["a", "b"], "candidates": [[0, 1], [1, 0]], "accepted": [1, 0]})
    assert analyze(frame).interactions["accepted_rank"].to_list() == [2, 2]


def test_sqls_two_bars_do_not_split_an_id():
    frame = pl.DataFrame({"text": ["a"], "candidates": ["SELECT a || b"], "oracle": ["SELECT a || c"]})
    assert values_in(analyze(frame).report())["accuracy"] == 0


def test_a_lone_missing_time_is_warned_of():
    with pytest.warns(match="has no time"):
        analyze(pd.DataFrame({"text": ["a", "b"], "time": pd.to_datetime(["2026-03-01", None])}))


def test_a_label_with_an_id_that_no_event_has_is_warned_of():
    events = [{"id": "i", "text": "shut", "candidates": ["close"]}]
    with pytest.warns(UserWarning, match="ids that no event has: .*clsoe"):
        analyze(events, labels=[{"interaction": "i", "oracle": ["clsoe", "close"]}])
