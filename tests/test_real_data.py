"""The server, the command and `analyze` each give the figures of an independent implementation, in `expected.json`."""

import json

import pytest
from pytest import approx

from firststrike import analyze

pytestmark = pytest.mark.filterwarnings("ignore:.*events.jsonl")


def through_the_server(study, file, by):
    return [row.pop("group") | row for row in study.report(by=by)["rows"]]


def through_the_command(study, file, by):
    options = [word for name in by for word in ("--by", name)]
    return [row.pop("group") | row for row in study.server.install.report(study.slug, *options)["rows"]]


def through_analyze(study, file, by):
    return analyze(file).report(by=by).to_dicts()


WAYS = [through_the_server, through_the_command, through_analyze]


@pytest.mark.parametrize("rows_of", WAYS)
def test_voxelurn(vox, data, rows_of):
    expected = json.loads((data / "voxelurn" / "expected.json").read_text())["measures"]
    found = {row["metric"]: row["value"] for row in rows_of(vox, data / "voxelurn" / "events.jsonl.gz", [])}
    assert {key: found[key] for key in expected} == approx(expected)


@pytest.mark.parametrize("rows_of", WAYS)
def test_hint3(hint3, data, rows_of):
    expected = json.loads((data / "hint3" / "expected.json").read_text())["by_condition"]
    rows = rows_of(hint3, data / "hint3" / "events.jsonl", ["condition"])
    found = {(row["condition"], row["metric"]): row["value"] for row in rows}
    for condition, own in expected.items():
        assert {key: found[condition, key] for key in own} == approx(own)


@pytest.mark.parametrize("rows_of", WAYS)
def test_slurp_as_its_authors_scorer_has_it(slurp, data, rows_of):
    expected = json.loads((data / "slurp" / "expected.json").read_text())
    rows = rows_of(slurp, data / "slurp" / "events.jsonl.gz", ["condition"])
    found = {(row["condition"], row["metric"]): row["value"] for row in rows}
    for condition, own in expected.items():
        assert {key: found[condition, key] for key in own} == approx(own)


def test_voxelurns_counts_and_overview(vox, data):
    expected = json.loads((data / "voxelurn" / "expected.json").read_text())["counts"]
    assert vox.report()["counts"].items() >= expected.items()
    assert all(
        words in vox.html()
        for words in ("67.8%", "1.74", "<code>candidates</code>", "<code>latency_ms</code>")
    )
