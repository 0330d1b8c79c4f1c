"""Drawing a sample of inputs to label, on the page and as a sheet."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.support.clicks import click_log, labels_of, sample_of
from tests.support.logs import said
from tests.support.pages import follow, listed, page_of, words

EVENTS, TRUTH = click_log(1, 200, condition="x")


@pytest.fixture
def clicks(study):
    study.post(EVENTS)
    return study


def flags(study):
    return [label["sampled"] for label in study.get("labels").json()]


def filled_in(study, **params):
    rows, text = study.table("to-label.csv", **params), io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(row | {"oracle": TRUTH[row["interaction"]]} for row in rows)
    install = study.server.install
    install.run(
        "import-labels", study.slug, install.write(f"{study.slug}.csv", text.getvalue()), "--labeler", "m"
    )


@pytest.mark.parametrize(("filters", "is_sampled"), [({}, True), ({"condition": "x"}, False)])
def test_a_sheet_comes_back_with_its_flag(clicks, filters, is_sampled):
    filled_in(clicks, n=25, **filters)
    assert flags(clicks) == [is_sampled] * 25


def test_a_second_sheet_has_other_inputs(clicks):
    first = [row["interaction"] for row in clicks.table("to-label.csv")]
    clicks.send("labels", labels_of(TRUTH, first, sampled=True))
    assert {row["interaction"] for row in clicks.table("to-label.csv")} == TRUTH.keys() - set(first)


@pytest.mark.parametrize(
    ("params", "is_sampled"),
    [({}, True), ({"scope": "unlabeled"}, True), ({"order": "time"}, False), ({"participant": "p1"}, False)],
)
def test_the_queue_is_a_sample_only_when_it_draws_from_everything(clicks, params, is_sampled):
    item = clicks.http.get(f"{clicks.page}/label/next", params={"labeler": "model", **params}).json()["item"]
    assert item["sampled"] is is_sampled


def test_the_queue_skips_no_input_that_was_labeled_by_hand(clicks):
    def first():
        return clicks.http.get(f"{clicks.page}/label/next", params={"labeler": "model"}).json()["item"]["id"]

    name = first()
    clicks.send("labels", labels_of(TRUTH, [name]))
    assert first() == name


def test_a_change_of_mind_keeps_an_input_in_the_sample(clicks):
    (label,) = sample_of(TRUTH, 1)
    clicks.send("labels", [label])
    clicks.send("labels", [label | {"oracle": ["other"], "sampled": None}])
    assert flags(clicks) == [True, True]


def test_a_common_text_cannot_say_which_input_was_drawn(study):
    study.post([said(), said(), said()])
    reply = study.send("labels", [{"text": "t", "labeler": "m", "oracle": ["a"], "sampled": True}], 422)
    assert reply["rejected"][0]["field"] == "sampled"


def upload(study, oracle, **how):
    install = study.server.install
    sheet = install.write(f"{study.slug}.csv", f"id,oracle\nx0,{oracle}\n")
    return install.run("import-labels", study.slug, sheet, "--labeler", "m", **how)


def test_a_sheets_id_may_have_a_capital(clicks):
    upload(clicks, "Alarm")
    assert clicks.get("labels").json()[0]["oracle"] == ["alarm"]


def test_an_upload_names_the_ids_that_are_new(clicks):
    assert "alram" in upload(clicks, "alram").stdout


def test_a_word_for_no_id_is_refused(clicks):
    assert "Write []" in upload(clicks, "out of scope", status=1).stderr


def test_a_sheet_that_comes_back_after_the_log_has_grown_corrects_only_while_it_reaches_most(clicks):
    rows = clicks.table("to-label.csv")
    clicks.post(click_log(2, 400, condition="y")[0])
    clicks.send(
        "labels",
        labels_of(
            TRUTH, [row["interaction"] for row in rows], sampled=True, drawn_from=rows[0]["drawn_from"]
        ),
    )
    assert "67% of the inputs came after the sample" in clicks.html(condition=["x", "y"], split="day")


def test_the_overview_says_what_recall_rests_on(clicks):
    assert "By clicks alone. Label 100 inputs" in words(page_of(clicks).select_one("#tile-top_n_recall"))
    clicks.send("labels", sample_of(TRUTH))
    assert "Estimated from 100 sampled labels" in words(page_of(clicks).select_one("#tile-top_n_recall"))


def test_a_bundle_keeps_the_sample(clicks, install):
    clicks.send("labels", sample_of(TRUTH))
    (install.folder / "b.zip").write_bytes(clicks.get("bundle.zip", anonymous="true").content)
    install.run("import", "back", install.folder / "b.zip")
    assert [row["value"] for row in install.report("back")["rows"]] == pytest.approx(
        list(clicks.values().values())
    )


def test_each_piece_of_advice_opens_its_inputs(clicks):
    clicks.send("labels", sample_of(TRUTH))
    links = page_of(clicks, "diagnose").select("#finding a[data-rows]")
    assert len(links) == 3
    assert [listed(follow(clicks, link)) for link in links] == [int(link["data-rows"]) for link in links]


def saved(page, study):
    with page.expect_response(lambda reply: reply.request.method == "POST"):
        page.keyboard.press("Enter")
    return study.get("labels").json()[-1]


def test_a_labeler_types_a_new_id_and_it_gets_none_of_the_old_ones_slots(tab, study):
    study.post(
        said(candidates=[{"id": "alarm", "slots": {"hour": 7}}], oracle=["alarm"], oracle_slots={"hour": 7})
    )
    page = tab.open(f"{study.url}/label?labeler=x")
    expect(page.locator("#options")).to_contain_text("alarm")
    page.keyboard.type("/refund")
    page.keyboard.press("Enter")
    expect(page.get_by_role("option", selected=True)).to_contain_text("refund")
    label = saved(page, study)
    assert (label["oracle"], label["oracle_slots"], label["sampled"]) == (["refund"], {}, True)


def test_settling_by_keyboard_shows_a_dispute_about_slots(tab, study):
    study.post(said(id="i", candidates=[{"id": "alarm", "slots": {"hour": 7}}]))
    given = {"interaction": "i", "oracle": ["alarm"]}
    study.send("labels", [given | {"labeler": f"l{hour}", "oracle_slots": {"hour": hour}} for hour in (7, 8)])
    page = tab.open(f"{study.url}/label?labeler=judge&scope=disagreed&reveal=true")
    expect(page.locator("#context")).to_contain_text("l7: alarm with hour = 7 l8: alarm with hour = 8")
