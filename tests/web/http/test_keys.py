import re
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.logs import said
from tests.support.proxy import nginx
from tests.support.routes import INGEST, every_request

TOKEN = "the-admin-token"
# Written out by hand: opening a route means adding it here too.
OPEN = {
    "ingest": INGEST,
    "labeler": "GET/ GETpage: GETpage:label GETpage:label/next GETpage:label/search POSTapi:labels "
    "GETpage:label/outlook GETapi:to-label.csv",
    "viewer": """GET/ GETpage: GETpage:accuracy GETpage:negotiation GETpage:speed GETpage:trees GETpage:compare
        GETpage:scale-up GETpage:diagnose GETpage:agreement GETpage:replay GETpage:interactions GETpage:negotiations/{seq}
        GETpage:health GETpage:health/rejected.jsonl GETpage:exclusions GETpage:export GETpage:revision GETpage:progress
        GETapi:report GETapi:report.csv GETapi:interactions.csv GETapi:negotiations.csv GETapi:candidates.csv
        GETapi:participants.csv GETapi:ratings.csv GETapi:rephrasings.csv GETapi:labels.csv GETapi:codebook.csv
        GETapi:events.jsonl GETapi:run.trec GETapi:qrels.trec GETapi:bundle.zip GETapi:report.html GETapi:paper.zip
        GETapi:labels GETapi:agreement GETapi:thresholds GETapi:replays GETapi:compare GETapi:compare.csv
        GETapi:scorecard GETapi:exclusions GETapi:costs GETapi:dimensions
        GETapi:plan GETpage:plan GETapi:to-label.csv
        GETapi:answers.csv GETapi:participants GETpage:participants GETpage:participants/revision""",
}


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def issue(study, role):
    return study.send("keys", {"name": f"a {role}", "role": role}, 201)


@pytest.mark.slow
def test_every_route_with_every_kind_of_key(install):
    server = install.serve("demo", FIRSTSTRIKE_ADMIN_TOKEN=TOKEN, FIRSTSTRIKE_FAILED_SIGN_INS_PER_MINUTE="0")
    study, other = server.new_study(), server.new_study()
    revoked = issue(study, "viewer")
    study.send(f"keys/{revoked['id']}", None, 204, "DELETE")
    kinds = {"nobody": None, "wrong": "wrong", "revoked": revoked["key"]}
    for prefix, owner in (("", study), ("other ", other)):
        kinds |= {prefix + role: issue(owner, role)["key"] for role in ("viewer", "labeler")} | {
            f"{prefix}ingest": owner.key
        }
    with httpx.Client(base_url=server.url) as client:
        for name, method, path in every_request(study.slug):
            for kind, key in kinds.items():
                reply = client.request(method, path, headers=bearer(key))
                allowed = (
                    name in OPEN.get(kind.removeprefix("other ") if name == "GET/" else kind, "").split()
                )
                assert (reply.status_code not in (401, 403)) == allowed, (name, kind, reply.status_code)
                assert reply.status_code < 500
                assert study.key.encode() not in reply.content
                assert "default-src 'self'" in reply.headers["content-security-policy"]
    stored = b"".join(path.read_bytes() for path in install.folder.iterdir())
    assert not [key for key in (TOKEN, kinds["viewer"], kinds["labeler"]) if key.encode() in stored]
    assert study.key not in server.log.read_text()


def test_a_labeler_signs_in_labels_blind_under_their_own_name_and_is_revoked(install, tab):
    study = install.serve(FIRSTSTRIKE_ADMIN_TOKEN=TOKEN).new_study()
    study.post(said(id="i", candidates=["z", "a"], accepted="z"))
    key, page = issue(study, "labeler"), tab.open(study.server.url)
    page.get_by_label("Key").fill(key["key"])
    page.keyboard.press("Enter")
    expect(page.locator("#progress")).to_have_text("0 of 1")
    assert page.locator(".side a").all_inner_texts() == ["Label"]
    page.keyboard.press("n")
    expect(page.locator("#progress")).to_have_text("1 of 1")
    assert study.get("labels").json()[0]["labeler"] == "a labeler"
    peek = study.http.get(f"{study.page}/label/next?seq=1&reveal=true", headers=bearer(key["key"]))
    assert "accepted" not in peek.json()["item"]
    forged = [{"interaction": "i", "oracle": [], "role": "adjudicator"}]
    assert study.http.post(f"{study.path}/labels", json=forged, headers=bearer(key["key"])).status_code == 403
    study.send(f"keys/{key['id']}", None, 204, "DELETE")
    page.reload()
    expect(page.locator("h1")).to_have_text("Sign in")


def test_rotating_the_ingest_key_takes_effect_in_every_process(install):
    study = install.serve().new_study()
    second = install.serve().study(study.slug)
    second.post(said(), headers=bearer(study.key))
    new = study.send("ingest-key", None)["ingest_key"]
    second.post(said(), 401, headers=bearer(study.key))
    assert second.post(said(), headers=bearer(new))["stored"] == 1


def test_rate_limits(install):
    limits = {"FIRSTSTRIKE_FAILED_SIGN_INS_PER_MINUTE": "2", "FIRSTSTRIKE_EVENTS_PER_MINUTE": "10"}
    study = install.serve(FIRSTSTRIKE_ADMIN_TOKEN=TOKEN, **limits).new_study()
    replies = [httpx.post(f"{study.server.url}/sign-in", data={"key": key}) for key in ("a", "b", "c", TOKEN)]
    assert [reply.status_code for reply in replies] == [401, 401, 429, 429]
    assert 0 < int(replies[2].headers["retry-after"]) <= 30
    assert study.post([said()] * 15, headers=bearer(study.key))["stored"] == 15
    assert study.post(said(), 429)["code"] == "rate_limited"
    assert study.server.new_study().post(said())["stored"] == 1


@pytest.mark.parametrize("strips", ["", "/"])
@pytest.mark.slow
def test_behind_nginx_with_tls_and_a_prefix_as_the_docs_give_it(install, tab, tmp_path, strips):
    server = install.serve(
        FIRSTSTRIKE_ADMIN_TOKEN=TOKEN, FIRSTSTRIKE_ROOT_PATH="/lab", FIRSTSTRIKE_BEHIND_PROXY="true"
    )
    study = server.new_study()
    study.post([said(outcome="accept"), said("q", outcome="give_up")])
    location = re.search(
        r"```nginx\n(.*?)```", (Path(__file__).parents[3] / "docs" / "deployment.md").read_text(), re.S
    )[1]
    with nginx(tmp_path, location.replace("http://127.0.0.1:8000", server.url + strips), tls=True) as port:
        base = f"https://localhost:{port}/lab"
        page = tab.open(f"{base}{study.page}/negotiation")
        page.get_by_label("Key").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator(".plot[data-drawn]").first).to_be_visible(timeout=20_000)
        assert [(cookie["secure"], cookie["path"]) for cookie in tab.context.cookies()] == [(True, "/lab")]
        assert page.locator("a[href^='/']:not([href^='/lab/'])").count() == 0
        page.get_by_role("link", name="Settings").click()
        page.get_by_label("Whose key").fill("someone")
        page.keyboard.press("Enter")
        expect(page.locator("#issued")).to_contain_text("fsv_")
        assert f"{base}{study.path}/events" in tab.open(f"{base}{study.page}/connect").inner_text("#curl")


def test_a_labeler_who_signs_in_from_the_studys_link_reaches_their_queue(install, tab):
    study = install.serve(FIRSTSTRIKE_ADMIN_TOKEN=TOKEN).new_study()
    study.post(said(candidates=["a"]))
    page = tab.open(study.url)
    page.get_by_label("Key").fill(issue(study, "labeler")["key"])
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{study.url}/label")


def test_a_revoked_viewer_who_clicks_a_download_is_asked_to_sign_in(install, tab):
    study = install.serve(FIRSTSTRIKE_ADMIN_TOKEN=TOKEN).new_study()
    study.post(said())
    key, page = issue(study, "viewer"), tab.open(f"{study.url}/export")
    page.get_by_label("Key").fill(key["key"])
    page.keyboard.press("Enter")
    download = page.locator("main a[href*='interactions.csv']").first
    download.wait_for()
    study.send(f"keys/{key['id']}", None, 204, "DELETE")
    download.click()
    expect(page.locator("h1")).to_have_text("Sign in")
