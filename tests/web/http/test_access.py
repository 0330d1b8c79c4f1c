import time
from contextlib import closing

import httpx
import pytest
from starlette.testclient import TestClient

from firststrike.config import Config
from firststrike.store.migrate import open_database
from firststrike.web.app import create_app
from firststrike.web.http.access import COOKIE
from tests.support.logs import said

ELSEWHERE = [
    {"Host": "evil.example"},
    {"Host": "localhost.evil.example"},
    {"X-Forwarded-For": "127.0.0.1"},
    {"Forwarded": "for=127.0.0.1"},
    {"Origin": "https://app.example"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
]


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize("headers", ELSEWHERE)
def test_only_a_local_request_may_go_without_a_key(study, headers):
    with study.server.client(**headers) as stranger:
        events = f"{study.path}/events"
        assert stranger.post("/api/v1/studies", json={"slug": "theirs"}).status_code == 401
        assert stranger.post(events, json=said()).status_code == 401
        assert stranger.post(events, json=said(), headers=bearer(study.key)).json()["stored"] == 1
        assert stranger.post(events, json=said(), params={"key": study.key}).json()["stored"] == 1


def test_an_ingest_key_posts_to_its_own_study_and_nothing_else(server, study):
    server.new_study().post(said(), 403, headers=bearer(study.key))
    study.post(said(), 401, headers=bearer("wrong"))
    for path in (study.path, f"{study.path}/events.jsonl", study.page, "/api/v1/studies"):
        assert study.http.get(path, headers=bearer(study.key)).status_code == 403


def test_only_events_are_shared_with_other_origins(study):
    origin = {"Origin": "https://app.example"}
    asked = origin | {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type,content-encoding",
        "Access-Control-Request-Private-Network": "true",
    }
    preflight = study.http.options(f"{study.path}/events", headers=asked).raise_for_status()
    assert "authorization" in preflight.headers["access-control-allow-headers"]
    assert preflight.headers["access-control-allow-private-network"] == "true"
    assert (
        "access-control-allow-origin" not in study.http.options(f"{study.path}/labels", headers=asked).headers
    )
    refused = study.http.post(f"{study.path}/events", headers=origin | bearer("wrong"))
    assert refused.headers["access-control-allow-origin"] == "*"
    assert "access-control-allow-origin" not in study.http.get(f"{study.path}/report", headers=origin).headers


@pytest.mark.parametrize("file", ["firststrike.mjs", "firststrike-study.mjs"])
def test_a_public_page_may_import_the_client_from_a_private_address(server, file):
    origin = {"Origin": "https://app.example"}
    asked = origin | {
        "Access-Control-Request-Method": "GET",
        "Access-Control-Request-Private-Network": "true",
    }
    preflight = server.http.options(f"/static/client/{file}", headers=asked).raise_for_status()
    assert preflight.headers["access-control-allow-private-network"] == "true"
    module = server.http.get(f"/static/client/{file}", headers=origin).raise_for_status()
    assert module.headers["access-control-allow-origin"] == "*"


def test_with_a_token_everything_but_health_sign_in_and_static_files_needs_a_key(install):
    study = install.serve(FIRSTSTRIKE_ADMIN_TOKEN="open sesame").new_study()
    with httpx.Client(base_url=study.server.url) as stranger:
        for path in (
            "/",
            "/docs",
            "/openapi.json",
            study.page,
            f"{study.path}/report",
            "/api/v1/studies/nothing",
        ):
            assert stranger.get(path).status_code == 401
        assert stranger.post(f"{study.path}/events", json=said()).status_code == 401
        assert stranger.post("/api/v1/studies", json={"slug": "theirs"}).status_code == 401
        for path in ("/healthz", "/sign-in", "/static/icon.svg"):
            assert stranger.get(path).status_code == 200
        assert stranger.get(study.path, params={"key": "open sesame"}).status_code == 401
        assert stranger.post("/sign-in", data={"key": study.key}).status_code == 401
        signed = stranger.post("/sign-in", data={"key": "open sesame", "next": "//evil.example"})
        assert signed.headers["location"] == "/"
        assert all(part in signed.headers["set-cookie"] for part in ("HttpOnly", "SameSite=lax"))
        assert stranger.get(study.page).status_code == 200
        forged = stranger.post(
            f"{study.page}/delete", data={"confirm": study.slug}, headers={"Origin": "https://a.example"}
        )
        assert forged.status_code == 403
        assert stranger.post("/sign-out", headers={"Origin": "https://a.example"}).status_code == 403
        stranger.post("/sign-out")
        assert stranger.get(study.page).status_code == 401


def test_a_cookie_lasts_14_days_holds_no_key_and_ends_with_its_token(install, monkeypatch):
    with closing(open_database(install.database_url)) as database:
        first, second = (
            TestClient(create_app(Config(admin_token=token), database, token)) for token in ("sesame", "new")
        )
        cookie = first.post("/sign-in", data={"key": "sesame"}, follow_redirects=False).cookies[COOKIE]
        first.cookies.clear()
        signed_in_at = time.time()

        def status(server, sent, days=0):
            monkeypatch.setattr(time, "time", lambda: signed_in_at + days * 24 * 3600)
            return server.get("/api/v1/studies", headers={b"Cookie": f"{COOKIE}={sent}".encode()}).status_code

        assert "sesame" not in cookie
        assert [status(first, cookie, days) for days in (0, 13.9, 14.1)] == [200, 200, 401]
        assert status(second, cookie) == 401
        assert status(first, f"owner.{int(signed_in_at) + 3600}.{'0' * 64}") == 401, "the form of 0.1.0"
        assert {status(first, damaged) for damaged in ("", "owner", "é.é.é", f"x{cookie}")} == {401}


def test_without_a_token_the_server_binds_to_loopback_only(install):
    assert (
        "FIRSTSTRIKE_ADMIN_TOKEN" in install.run("serve", "--host", "0.0.0.0", "--port", "0", status=1).stderr
    )
