import csv
import random

import krippendorff
import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from tests.support.logs import said
from tests.support.servers import read_csv


def label(labeler, oracle=None, **fields):
    return {"interaction": "i", "labeler": labeler, "oracle": oracle, **fields}


RULING = {"role": "adjudicator"}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([], '["own"]'),
        ([label("x", status="cannot_judge")], '["own"]'),
        ([label("x", ["a"]), label("x", status="withdrawn")], '["own"]'),
        ([label("x", ["a"]), label("x", [])], "[]"),
        ([label("x", ["a"], time=2e9), label("x", ["b"], time=1e9)], '["a"]'),
        ([label("x", ["b", "a"]), label("y", ["a", "b", "a"]), label("z", ["a"])], '["a","b"]'),
        ([label("x", ["a"]), label("y", ["b"]), label("z", status="cannot_judge")], ""),
        (
            [label("j", ["c"], **RULING), label("k", ["d"], **RULING), label("x", ["a"]), label("y", ["a"])],
            '["d"]',
        ),
    ],
)
def test_the_rule_that_picks_the_oracle(study, labels, expected):
    study.post(said(id="i", candidates=["a"], oracle=["own"]))
    study.report()
    assert study.send("labels", labels)["stored"] == len(labels)
    assert study.table("interactions.csv")[0]["right_ids"] == expected
    assert [(row["labeler"], row["status"]) for row in study.table("labels.csv")] == [
        (given["labeler"], given.get("status", "labeled")) for given in labels
    ]


def test_bad_labels_are_named_resends_are_harmless_and_the_good_one_counts(study):
    study.post(said(id="i", candidates=["a", "b"], accepted="a"))
    sent = [label("x", ["b"]), label("x", ["b"], interaction="nowhere"), label("y"), label("", []), 5]
    reply = study.send("labels", sent)
    assert (reply["stored"], [problem["index"] for problem in reply["rejected"]]) == (1, [1, 2, 3, 4])
    assert study.send("labels", sent[:1])["duplicates"] == 1
    assert study.send("labels", sent[1:], 422)["stored"] == 0
    assert (study.report()["settings"]["oracle"], study.report()["labeling"]["share"]) == ("labels", 1)
    assert (study.values()["perfect_recall"], study.values()["false_accept"]) == (0, 1)


def test_labels_from_a_spreadsheet_by_id_or_by_text_and_situation(server, study, tmp_path):
    study.post(
        [said(id=str(n), text="hi", situation=place, candidates=["a"]) for n, place in enumerate("xxyz")]
    )
    sheet = tmp_path / "labels.csv"
    sheet.write_text("ID;Utterance;Situation;Gold;Status\n;hi;x;a|b;\n2;;;[];\n3;;;;\n;bye;x;a;\n")
    assert (
        "row 5: No interaction"
        in server.install.run("import-labels", study.slug, sheet, "--labeler", "x", status=1).stderr
    )
    assert study.get("labels").json() == []
    sheet.write_text(sheet.read_text().replace(";bye;x;a;", "3;;;;can't judge"))
    assert (
        "4 labels stored" in server.install.run("import-labels", study.slug, sheet, "--labeler", "x").stdout
    )
    assert [row["oracle"] for row in study.table("interactions.csv")] == ['["a","b"]', '["a","b"]', "[]", ""]
    sheet.write_bytes(study.get("labels.csv").content)
    assert "0 labels stored, 4 already" in server.install.run("import-labels", study.slug, sheet).stdout


def test_agreement_matches_scikit_learn_and_the_krippendorff_package(study):
    rng, sets = random.Random(5), [["a"], ["b"], ["a", "b"], []]
    truth = [rng.randrange(4) for _ in range(80)]
    chosen = np.array(
        [[rng.choice([t, t, t, rng.randrange(4), np.nan]) for t in truth] for _ in "xyz"], float
    )
    study.post([said(id=str(n)) for n in range(80)])
    labels = [
        label(
            who,
            interaction=str(n),
            **({"status": "cannot_judge"} if np.isnan(c) else {"oracle": sets[int(c)]}),
        )
        for who, row in zip("xyz", chosen, strict=True)
        for n, c in enumerate(row)
    ]
    study.send("labels", [*labels, label("x", ["z"], interaction="0", **RULING)])
    report = study.get("agreement").json()
    both = ~np.isnan(chosen[:2]).any(axis=0)
    assert report["pairs"][0]["kappa"] == approx(cohen_kappa_score(chosen[0, both], chosen[1, both]))
    assert report["alpha"] == approx(krippendorff.alpha(chosen, level_of_measurement="nominal"))


def test_the_queue_is_seeded_and_blind(study):
    study.post([said(id=str(n), candidates=["z", "a"], accepted="z") for n in range(50)])
    study.send("labels", [label("other", ["z"], interaction=str(n)) for n in range(50)])

    def first(**options):
        return study.http.get(f"{study.page}/label/next", params={"labeler": "me"} | options).json()["item"]

    assert first() == first(labeler="you")
    assert len({first(seed=seed)["id"] for seed in range(6)}) > 3
    assert ([option["id"] for option in first()["options"]], {"accepted", "others"} & set(first())) == (
        ["a", "z"],
        set(),
    )
    assert (first(reveal=True)["options"][0]["id"], first(reveal=True)["accepted"]) == ("z", "z")


@pytest.mark.slow
def test_ten_inputs_labeled_by_keyboard_change_recall_by_labels(tab, study, tmp_path):
    study.post(
        [said(f"p{n}", text=f"<i>input {n}</i>", candidates=["b", "a"], accepted="b") for n in range(10)]
    )
    (tmp_path / "all.csv").write_text("id,description\nunseen,Ask about the weather\n")
    page = tab.open(f"{study.url}/label")
    page.get_by_label("Repertoire").set_input_files(tmp_path / "all.csv")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Store").click()
    page.get_by_label("Your name").fill("first")
    page.keyboard.press("Enter")
    expect(page.locator("#text")).to_contain_text("<i>input")
    answers = [*["2 Enter"] * 5, "1 2 Enter", "Space Enter", "c", "u", "n", "c"]
    for answer, done in zip(answers, [1, 2, 3, 4, 5, 6, 7, 8, 7, 8, 9], strict=True):
        for key in answer.split():
            page.keyboard.press(key)
        expect(page.locator("#progress")).to_have_text(f"{done} of 10")
    page.keyboard.type("/weather")
    page.keyboard.press("Enter")
    expect(page.get_by_role("option", selected=True)).to_contain_text("unseen")
    page.keyboard.press("Enter")
    expect(page.locator("#finished")).to_be_visible()
    # Eight are answerable: b five times, both once, a once, and one that was never offered.
    assert [study.values(oracle="labels")[key] for key in ("perfect_recall", "top_n_recall")] == [
        6 / 8,
        7 / 8,
    ]
    assert "87.5%" in tab.open(f"{study.url}/accuracy?oracle=labels").text_content("table.measures")


def test_a_disagreement_is_settled_and_a_failure_tagged_in_the_browser(tab, study):
    study.post(said(id="i", candidates=['"a"']))
    study.send("labels", [label("x", ['"a"']), label("y", [])])
    page = tab.open(f"{study.url}/agreement")
    page.get_by_label("Ruling as").fill("judge")
    with page.expect_navigation():
        page.get_by_role("button", name='"a"').click()
    assert study.values()["accuracy"] == 1
    tab.open(f"{study.url}/negotiations/1").locator("summary", has_text="Tags").click()
    page.get_by_label("Failure tags").fill("typo, <b>")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab.open(f"{study.url}/diagnose").get_by_text("Rephrasings and failure tags").click()
    page.get_by_role("link", name="<b>").click()
    expect(page.locator("#total")).to_have_text("1 interaction")


def test_thresholds_reproduce_all_45_published_rows(hint3, data):
    with (data / "hint3" / "published.csv").open() as file:
        published = list(csv.DictReader(file))
    assert len(published) == 45
    for row in published:
        (answered,) = hint3.get("thresholds", condition=row.pop("condition"), at=row["threshold"]).json()[
            "rows"
        ]
        assert {key: answered[key] for key in row} == approx(
            {key: float(value) for key, value in row.items()}
        )


def test_each_representations_recall_and_precision_are_scikit_learns(hint3):
    events = hint3.events(condition="rasa")
    rows = read_csv(hint3.html("diagnose", condition="rasa", csv="representations").encode())
    right, first = [(e["oracle"] or ["-"])[0] for e in events], [e["candidates"][0]["id"] for e in events]
    expected = precision_recall_fscore_support(
        right, first, labels=[row["representation"] for row in rows], zero_division=0
    )
    assert np.array([[float(row[key] or 0) for row in rows] for key in ("precision", "recall")]) == approx(
        np.array(expected[:2])
    )


def test_rephrasings_and_the_rows_of_a_confusion(study):
    offer = {"situation": "s", "candidates": ["a", "b"]}
    study.post(
        [
            said(text="one", **offer),
            said(**offer),
            said(text="three", accepted="b", **offer),
            said(outcome="give_up", **offer),
        ]
    )
    assert [(r["first_text"], r["last_text"], r["accepted"]) for r in study.table("rephrasings.csv")] == [
        ("one", "three", "b")
    ]
    assert '"total">3 interactions' in study.html(
        "interactions", right="b", top="a", measure="perfect_recall", part="miss"
    )
    assert '"total">0 interactions' in study.html("interactions", right="never seen")
