"""The key that a server makes for its owner, and the link that signs in with it."""

import os
import re
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from firststrike.config import read_or_make_key
from firststrike.errors import Unavailable
from tests.support.servers import wait_for


def test_the_key_is_private_and_outlasts_a_restart(install):
    first = install.serve()
    first.stop()
    second = install.serve()
    assert second.key == first.key
    assert second.http.get("/api/v1/studies").status_code == 200
    (file,) = install.folder.glob("firststrike.key*")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_servers_that_start_at_once_agree_on_one_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Each has found no file and made a key of its own before any of them goes on.
    all_have_one = threading.Barrier(4, timeout=30)
    monkeypatch.setattr(os, "fsync", lambda _: all_have_one.wait())
    with ThreadPoolExecutor(4) as pool:
        keys = set(pool.map(lambda _: read_or_make_key(), range(4)))
    assert keys == {(tmp_path / "firststrike.key").read_text()}


@pytest.mark.parametrize("content", [b"", b"password", b"\xff\xfe"])
def test_a_file_with_no_key_stops_the_server(install, content):
    install.write("firststrike.key", content)
    assert "firststrike.key holds no key. Delete it" in install.run("serve", "--port", "0", status=1).stderr


def test_a_file_that_cannot_be_read_stops_the_server(install):
    (install.folder / "firststrike.key").mkdir()
    assert "firststrike.key: Is a directory" in install.run("serve", "--port", "0", status=1).stderr


def test_a_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o555)
    user = os.geteuid()
    # Root may write anywhere.
    os.seteuid(user or 65534)
    try:
        with pytest.raises(Unavailable, match=f"{tmp_path}/firststrike.key: Permission denied"):
            read_or_make_key()
    finally:
        os.seteuid(user)


def test_an_admin_token_is_neither_written_nor_printed_and_replaces_the_key(install, monkeypatch):
    with_a_token = install.serve(FIRSTSTRIKE_ADMIN_TOKEN="sesame")
    assert not (install.folder / "firststrike.key").exists()
    assert "sesame" not in with_a_token.log.read_text()
    monkeypatch.chdir(install.folder)
    made = {"Authorization": f"Bearer {read_or_make_key()}"}
    later = install.serve(FIRSTSTRIKE_ADMIN_TOKEN="sesame")
    assert later.http.get("/api/v1/studies", headers=made).status_code == 401


def test_the_printed_link_signs_in_and_leaves_the_key_in_no_address(study, guest_tab):
    link = wait_for(lambda: re.search(r"http\S+sign-in\S+", study.server.log.read_text()))[0]
    requests = []
    guest_tab.page.on("request", lambda request: requests.append(request))
    page = guest_tab.open(link)
    expect(page.locator("main")).to_contain_text(study.slug)
    assert page.url == f"{study.server.url}/"
    key = study.server.key
    assert [each.url for each in requests if key in each.url + str(each.headers)] == [link]


def test_a_link_with_any_other_key_signs_nobody_in(study):
    with study.server.client() as stranger:
        for key in ("wrong", "é", study.key):
            reply = stranger.get("/sign-in", params={"key": key})
            assert (reply.headers["location"], dict(reply.cookies)) == ("/", {})


def test_wrong_guesses_do_not_lock_the_owner_out(install):
    server = install.serve(FIRSTSTRIKE_FAILED_SIGN_INS_PER_MINUTE="1")
    with server.client() as client:
        replies = [client.post("/sign-in", data={"key": key}) for key in ("a", "b", server.key)]
    assert [reply.status_code for reply in replies] == [401, 429, 303]
