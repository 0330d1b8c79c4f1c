"""What a local request with no key reaches. The lists are those of docs/deployment.md, written out by hand."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.logs import said
from tests.support.proxy import nginx
from tests.support.routes import INGEST, every_request
from tests.support.servers import Install

OPEN = f"{INGEST} POST/api/v1/studies POST/studies GET/ GET/playground GET/playground/parse"
CLOSED_IN_THE_DEMO = "GET/api/v1/studies GET/docs GET/openapi.json POSTapi:keys POSTpage:keys POSTpage:import"
AS_A_BROWSER = {"Accept": "text/html"}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """A user's own study, with the name that the demo would like, on a server that also has the demo."""
    install = Install(tmp_path_factory.mktemp("guests"))
    first = install.serve()
    first.new_study(slug="demo", title="Secret title").post(said(text="secret text"))
    first.stop()
    yield install.serve("demo").study("demo")
    install.close()


@pytest.fixture
def guest(private):
    with private.server.client() as client:
        yield client


def test_every_route_with_no_key_behind_nginx_that_adds_no_headers(private, tmp_path):
    server, reached = private.server, set()
    with (
        nginx(tmp_path, f"location / {{ proxy_pass {server.url}; }}") as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Host": "lab.example"}) as stranger,
    ):
        for name, method, path in every_request(private.slug):
            reply = stranger.request(method, path)
            if reply.status_code == 401:
                assert "firststrike.key" in reply.json()["message"]
            else:
                reached.add(name)
            for secret in (
                "Secret title",
                "secret text",
                private.key,
                server.key,
                str(server.install.folder),
            ):
                assert secret not in reply.text, name
        owner = stranger.get(
            f"{private.path}/events.jsonl", headers={"Authorization": f"Bearer {server.key}"}
        )
    assert reached == set(OPEN.split())
    assert "secret text" in owner.text


def test_every_route_of_the_playground_with_no_key(guest):
    guest.get("/playground").raise_for_status()
    # Deleting it comes last.
    requests = sorted(every_request("playground"), key=lambda request: request[0] == "DELETEapi:")
    replies = {name: guest.request(method, path) for name, method, path in requests}
    refused = {name for name, reply in replies.items() if reply.status_code in (401, 403)}
    assert refused == set(CLOSED_IN_THE_DEMO.split())
    assert [name for name, reply in replies.items() if "Secret title" in reply.text] == []


def test_a_refusal_does_not_tell_whether_the_study_exists(private, guest):
    assert guest.get(private.path).json() == guest.get("/api/v1/studies/nothing").json()


def test_creating_a_study_gives_nothing_of_another_and_opens_nothing(private, guest):
    taken = guest.post("/api/v1/studies", json={"slug": private.slug})
    assert (taken.status_code, set(taken.json())) == (409, {"code", "message"})
    for claim in ({"origin": "playground"}, {"simulated": True}):
        assert guest.post("/api/v1/studies", json={"slug": "playground-9", **claim}).status_code == 422
    assert guest.post("/api/v1/studies", json={"slug": "playground-9"}).status_code == 201
    assert guest.get("/api/v1/studies/playground-9").status_code == 401


def test_a_study_from_a_simulated_bundle_is_not_the_demos(private, guest):
    install = private.server.install
    bundle = install.write("bundle.zip", guest.get("/api/v1/studies/demo-2/bundle.zip").content)
    install.run("import", "demo-copy", bundle)
    assert private.http.get("/api/v1/studies/demo-copy").json()["simulated"]
    assert guest.get("/api/v1/studies/demo-copy/report").status_code == 401
    assert "demo-copy" not in guest.get("/").text


def test_an_import_closes_a_study_of_the_demo_which_then_makes_another(private, guest):
    install = private.server.install
    guest.get("/playground").raise_for_status()
    install.run("import", "playground", install.write("mine.jsonl", [said()]))
    assert guest.get("/api/v1/studies/playground/report").status_code == 401
    assert 'data-study="playground-2"' in guest.get("/playground").text
    private.http.delete("/api/v1/studies/playground").raise_for_status()
    private.http.delete("/api/v1/studies/playground-2").raise_for_status()


def test_another_site_may_link_to_the_demo_but_not_fetch_it_or_send_its_forms(guest):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    assert guest.get("/studies/demo-2/connect", headers=link).status_code == 200
    assert guest.get("/studies/demo-2/connect", headers=link | {"Sec-Fetch-Mode": "cors"}).status_code == 401
    assert guest.post("/studies/demo-2/delete", data={"confirm": "demo-2"}, headers=link).status_code == 401


def test_without_the_demo_the_first_page_is_the_sign_in_page(server):
    with server.client(**AS_A_BROWSER) as browser:
        page = browser.get("/", follow_redirects=True)
    assert page.url.path == "/sign-in"
    assert "firststrike.key" in page.text
    assert str(server.install.folder) not in page.text


def test_a_form_that_needs_a_key_says_that_it_changed_nothing(private, guest):
    reply = guest.post(f"{private.page}/delete", data={"confirm": private.slug}, headers=AS_A_BROWSER)
    assert reply.status_code == 401
    assert "Nothing was changed. Sign in" in reply.text


def test_someone_who_creates_a_study_in_the_browser_is_led_to_it_through_the_sign_in_page(private, guest_tab):
    page = guest_tab.open(private.server.url)
    expect(page.locator("main")).to_contain_text("Help-desk tutor")
    page.get_by_label("Title").fill("Mine")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("firststrike.key")
    page.get_by_label("Key").fill(private.server.key)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Get started")
    assert page.url == f"{private.server.url}/studies/mine"
