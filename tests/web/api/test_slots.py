"""Slots through files, labels and settings. Expected values are counted by hand."""

import json

import pytest

from tests.support.logs import said

KEYS = ("slot_precision", "slot_recall", "frame_accuracy")


@pytest.fixture
def alarms(study):
    """Rank 1 has 3 pairs, of which 1 is right as logged and 2 if case doesn't count. 4 pairs are right."""
    cases = [
        ({"time": 7, "day": "Mon"}, {"time": 7, "day": "mon"}),
        ({"time": 9}, {"time": 8, "at": {"x": 1}}),
    ]
    study.post(
        [
            said(
                id=f"i{n}", candidates=[{"id": "alarm", "slots": given}], oracle=["alarm"], oracle_slots=right
            )
            for n, (given, right) in enumerate(cases)
        ]
    )
    return study


def figures(study, **asked):
    figures = study.values(**asked)
    return [figures[key] for key in KEYS]


def test_a_change_of_slot_match_shows_at_once(alarms):
    assert figures(alarms) == [1 / 3, 1 / 4, 0]
    alarms.send("", {"slot_match": "loose"}, method="PATCH")
    assert figures(alarms) == [2 / 3, 2 / 4, 1 / 2]


@pytest.mark.parametrize("how", ["exact", "loose"])
def test_the_anonymous_form_hides_the_values_and_keeps_the_figures(alarms, how):
    alarms.send("", {"slot_match": how}, method="PATCH")
    assert figures(alarms, anonymous="true") == figures(alarms)
    assert {value[:2] for value in alarms.events(anonymous="true")[0]["oracle_slots"].values()} == {"V-"}


@pytest.mark.parametrize("anonymous", ["true", "false"])
@pytest.mark.parametrize("name", ["interactions.csv", "bundle.zip"])
def test_an_export_imports_back_to_the_same_figures_with_its_labels(alarms, tmp_path, name, anonymous):
    alarms.send(
        "labels", [{"interaction": "i1", "labeler": "x", "oracle": [{"name": "alarm", "input": {"time": 9}}]}]
    )
    (tmp_path / name).write_bytes(alarms.get(name, anonymous=anonymous).content)
    alarms.server.install.run("import", f"{alarms.slug}-copy", tmp_path / name)
    assert figures(alarms.server.study(f"{alarms.slug}-copy")) == figures(alarms) == [2 / 3, 2 / 3, 1 / 2]


def test_the_candidates_table_has_each_ones_slots(alarms):
    assert [json.loads(row["slots"]) for row in alarms.table("candidates.csv")] == [
        {"time": 7, "day": "Mon"},
        {"time": 9},
    ]


def test_labels_in_a_sheet_carry_slots_and_a_correction_is_a_new_label(alarms, tmp_path):
    for hour, frame_accuracy in ((6, 0), (9, 1 / 2)):
        (tmp_path / "labels.csv").write_text(f"id,oracle,oracle_slots\ni1,alarm,{{'time': {hour}}}\n")
        alarms.server.install.run("import-labels", alarms.slug, tmp_path / "labels.csv", "--labeler", "x")
        assert alarms.values()["frame_accuracy"] == frame_accuracy
    assert [row["oracle_slots"] for row in alarms.table("labels.csv")] == ['{"time":6}', '{"time":9}']


def test_labelers_who_differ_only_in_slots_have_a_dispute_to_settle(alarms):
    alarms.send(
        "labels",
        [
            {"interaction": "i1", "labeler": name, "oracle": ["alarm"], "oracle_slots": {"time": name}}
            for name in "89"
        ],
    )
    assert all(f"alarm(time={hour})" in alarms.html("agreement") for hour in "89")


@pytest.mark.parametrize("anonymous", ["true", "false"])
def test_slots_that_a_participant_corrected_import_back(study, tmp_path, anonymous):
    corrected = {
        "type": "feedback",
        "interaction": "i",
        "accepted": {"id": "alarm", "slots": {"time": 8, "day": 1}},
    }
    study.post([said(id="i", candidates=[{"id": "alarm", "slots": {"time": 7, "day": 1}}]), corrected])
    (tmp_path / "log.csv").write_bytes(study.get("interactions.csv", anonymous=anonymous).content)
    study.server.install.run("import", f"{study.slug}-copy", tmp_path / "log.csv")
    assert figures(study.server.study(f"{study.slug}-copy")) == figures(study) == [1 / 2, 1 / 2, 0]
