import gzip
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from firststrike import paths
from tests.conftest import need
from tests.support.servers import wait_for

MODULE = paths.STATIC / "client" / "firststrike.mjs"


@pytest.fixture
def other_site(tmp_path):
    """Puts a script in a page on another origin, and gives its address."""
    shutil.copy(MODULE, tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()

        def page(script):
            html = (
                f'<link rel="icon" href="data:,"><div id="here"></div><script type="module">{script}</script>'
            )
            (tmp_path / "index.html").write_text(html)
            return f"http://localhost:{site.server_port}/"

        yield page
        site.shutdown()


def with_client(study, script=""):
    arguments = f'"{study.server.url}", "{study.slug}", "{study.key}"'
    return f'import {{Client}} from "./firststrike.mjs"; window.client = new Client({arguments}); {script}'


def test_the_module_is_under_5_kb_gzipped():
    assert len(gzip.compress(MODULE.read_bytes())) < 5000


def test_the_connect_pages_own_snippets_and_downloads_work(tab, study, other_site, tmp_path):
    need(shutil.which("node"), "no Node.js on PATH")
    page = tab.open(f"{study.url}/connect")
    code = {name: page.inner_text(f"#{name}") for name in ("python", "javascript", "curl")}
    for link in page.locator("a[download]").all():
        path = link.get_attribute("href")
        (tmp_path / path.rpartition("/")[2]).write_bytes(study.http.get(path).raise_for_status().content)
    copied = code["python"].replace("firststrike.client", "firststrike_client")
    for command in (
        ["bash", "-c", code["curl"]],
        [sys.executable, "-c", code["python"]],
        [sys.executable, "-S", "-c", copied],  # -S: nothing but the standard library.
        [
            shutil.which("node"),
            "--input-type=module",
            "-e",
            code["javascript"].replace(f"{study.server.url}/static/client", "."),
        ],
    ):
        subprocess.run(
            command,
            check=True,
            cwd=tmp_path,
            env={"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"},
            timeout=30,
        )
    expect(page.get_by_role("status")).to_contain_text("7 events", timeout=15_000)
    tab.open(other_site(code["javascript"]))
    wait_for(lambda: len(study.events()) == 9)
    assert {key: study.values()[key] for key in ("first_strike", "accepted_rank")} == {
        "first_strike": 1,
        "accepted_rank": 1,
    }
    assert study.report()["counts"]["negotiations"] == 5


def test_a_give_up_at_pagehide_reaches_another_origin(tab, study, other_site):
    script = """const attempt = client.bind({participant: "p"}).start("a"); await attempt.shown([]);
        addEventListener("pagehide", () => attempt.giveUp()); here.textContent = "ready";"""
    expect(tab.open(other_site(with_client(study, script))).locator("#here")).to_have_text("ready")
    tab.page.goto("about:blank")
    wait_for(lambda: [row["result"] for row in study.table("negotiations.csv")] == ["gave_up"])


def test_the_queue_survives_a_reload_while_the_server_is_down(tab, install, other_site):
    study = install.serve().new_study()
    study.server.stop()
    page = tab.open(other_site(with_client(study)))
    assert (
        page.evaluate("() => { for (const text of 'abc') client.log({text}); return client.flush() }")
        is False
    )
    page.reload()
    study = install.serve(port=study.server.port).study(study.slug)
    assert page.evaluate("() => client.flush()") is True
    assert [event["text"] for event in study.events()] == ["a", "b", "c"]
    assert page.evaluate("() => localStorage.length") == 0
    tab.expect_failed_requests()


def test_wall_time_runs_until_the_paint_and_the_widget_asks_the_studys_question(tab, server, other_site):
    study = server.new_study(speed_question="<b>Snappy?</b>", speed_scale=7)
    script = """const attempt = client.bind({participant: "p"}).start("a"); attempt.shown(["x"]);
        for (const until = performance.now() + 150; performance.now() < until; );
        attempt.askSpeed(here);"""
    widget = tab.open(other_site(with_client(study, script))).get_by_role("group", name="<b>Snappy?</b>")
    expect(widget.get_by_role("radio")).to_have_count(7)
    for key in ("Tab", "ArrowLeft"):
        tab.page.keyboard.press(key)
    wait_for(lambda: study.values()["speed_rating"] == 7)
    assert study.values()["latency_mean"] >= 150
