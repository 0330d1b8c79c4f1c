"""What a person does by mistake on the Label and Agreement pages can be taken back, or asks first."""

import pytest
from playwright.sync_api import expect

from tests.support.logs import said


@pytest.fixture
def three(study):
    study.post([said(id=f"i{n}", text=f"input {n}", candidates=["a", "b"]) for n in range(3)])
    return study


def open_queue(tab, study, labeler="ann"):
    page = tab.open(f"{study.url}/label?labeler={labeler}&order=time")
    expect(page.locator("#text")).to_contain_text("input")
    return page


def oracles(study):
    return [row["oracle"] for row in study.table("interactions.csv", oracle="labels")]


@pytest.mark.parametrize("typed", ["/cancel", "ccnn"])
def test_keys_act_only_on_the_input_that_is_on_screen(tab, three, typed):
    page = open_queue(tab, three)
    held = []
    page.route("**/label/next*", lambda route: held.append(route))
    page.keyboard.press("1")
    with page.expect_request("**/label/next*"):
        page.keyboard.press("Enter")
    page.keyboard.type(typed[:3])
    held[0].continue_()
    expect(page.locator("#text")).to_have_text("input 1")
    if typed.startswith("/"):
        page.keyboard.type(typed[3:])
        expect(page.locator("#search")).to_have_value("cancel")
    page.wait_for_load_state("networkidle")
    assert len(three.get("labels").json()) == 1


def test_undo_survives_a_reload(tab, three):
    page = open_queue(tab, three)
    for done in ("1 of 3", "2 of 3"):
        page.keyboard.press("n")
        expect(page.locator("#progress")).to_have_text(done)
    page = open_queue(tab, three)
    page.keyboard.press("u")
    expect(page.locator("#text")).to_have_text("input 1")
    assert oracles(three) == ["[]", "", ""]


def test_the_queue_shows_the_name_in_use(tab, three):
    three.send("labels", [{"interaction": "i0", "labeler": "Ann", "oracle": []}])
    page = open_queue(tab, three, "ann%20")
    expect(page.locator("#queue")).to_contain_text("Labeling as Ann")
    expect(page.locator("#progress")).to_have_text("1 of 3")


def test_a_search_that_finds_no_id_says_so(tab, three):
    page = open_queue(tab, three)
    page.locator("#search").fill("zebra")
    expect(page.locator("#no-options")).to_have_text("No id or description matches “zebra”.")


def test_a_ruling_is_listed_changed_and_taken_back(tab, three):
    three.send("labels", [{"interaction": "i0", "labeler": f"for {name}", "oracle": [name]} for name in "ab"])
    page, seen = tab.open(f"{three.url}/agreement?by=judge"), []
    for button in ("a for a", "Change to b", "Take back"):
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()
            if button == "Take back":
                page.get_by_role("button", name="Yes, go on").click()
        seen.append(oracles(three)[0])
    assert seen == ['["a"]', '["b"]', ""]


def test_an_upload_of_labels_is_taken_back_to_what_stood_before(tab, three, tmp_path):
    three.send("labels", [{"interaction": "i0", "labeler": "ann", "oracle": ["a"]}])
    (tmp_path / "labels.csv").write_text("id,oracle,labeler\ni0,b,ann\ni1,b,ann\n")
    page = tab.open(f"{three.url}/label")
    page.get_by_label("File").set_input_files(tmp_path / "labels.csv")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("status")).to_contain_text("2 labels stored")
    with page.expect_navigation():
        page.get_by_role("button", name="Take this upload back").click()
        page.get_by_role("button", name="Yes, go on").click()
    assert oracles(three) == ['["a"]', "", ""]


def test_a_repertoire_is_previewed_doubted_and_can_be_removed(tab, three, tmp_path):
    (tmp_path / "train.csv").write_text("sentence,label\nwhere is my order,a\n")
    page = tab.open(f"{three.url}/label")
    page.get_by_label("Repertoire").set_input_files(tmp_path / "train.csv")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert")).to_contain_text("None of these 1 ids is in the log")
    assert three.html("label/search", q="order") == "[]"
    page.get_by_role("button", name="Store 1 representation").click()
    page.get_by_text("Remove what was uploaded").click()
    assert "where is my order" in three.html("label/search", q="order")
    with page.expect_navigation():
        page.get_by_role("button", name="Yes, go on").click()
    assert three.html("label/search", q="order") == "[]"


def test_the_command_takes_a_repertoire_out_again(three, tmp_path):
    run = three.server.install.run
    for name in ("kept", "mistaken"):
        (tmp_path / name).write_text(f"id,description\n{name},Some words\n")
        run("import-repertoire", three.slug, tmp_path / name)
    run("import-repertoire", three.slug, tmp_path / "mistaken", "--remove")
    assert three.html("label/search", q="words") == '[{"id":"kept","description":"Some words"}]'


def test_the_command_withdraws_a_files_labels(three, tmp_path):
    (tmp_path / "labels.csv").write_text("id,oracle,labeler\ni0,b,ann\n")
    for options in ([], ["--withdraw"]):
        three.server.install.run("import-labels", three.slug, tmp_path / "labels.csv", *options)
    assert (len(three.get("labels").json()), oracles(three)[0]) == (2, "")
