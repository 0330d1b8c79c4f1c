"""Long imports and exports say how far they have got."""

from playwright.sync_api import expect

from tests.support.logs import said
from tests.support.servers import wait_for


def test_a_download_shows_its_share_until_its_reader_leaves(study):
    # More than the sockets between the two can hold, so the export waits for its reader.
    for _ in range(4):
        study.post([said(text="x" * 19_000)] * 500)

    def jobs():
        return study.http.get(f"{study.page}/progress").json()

    with study.http.stream("GET", f"{study.path}/interactions.csv"):
        (job,) = jobs()
        assert job["title"] == "Writing interactions.csv"
        assert 0 < job["share"] < 1
    wait_for(lambda: not jobs())


def test_the_import_page_shows_a_bar_while_it_checks_and_none_afterwards(tab, study, tmp_path):
    (tmp_path / "log.csv").write_text("text,candidates\n" + "hello,a|b\n" * 60_000)
    page = tab.open(f"{study.url}/import")
    page.get_by_label("Files").set_input_files(tmp_path / "log.csv")
    expect(page.locator("#progress")).to_contain_text("Checking: ", timeout=30_000)
    expect(page.locator("#summary")).to_contain_text("60,000 new", timeout=60_000)
    expect(page.locator("#progress")).to_be_hidden()


def test_the_export_page_shows_what_the_server_is_writing(tab, study):
    study.post(said())
    page = tab.open(f"{study.url}/export")
    page.route("**/progress", lambda route: route.fulfill(json=[{"title": "Writing it", "share": 0.42}]))
    page.get_by_role("link", name="interactions.csv", exact=True).click()
    expect(page.locator("#progress")).to_have_text("Writing it: 42%")
