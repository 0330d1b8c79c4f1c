import gzip
import html
import re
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
from tests.support.proxy import proxy
from tests.support.servers import wait_for

MODULE = paths.STATIC / "client" / "firststrike.mjs"


@pytest.fixture
def other_site(tmp_path):
    """Puts a script in a page on another origin, and gives its address."""
    shutil.copy(MODULE, tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()

        def page(script):
            content = (
                f'<link rel="icon" href="data:,"><div id="here"></div><script type="module">{script}</script>'
            )
            (tmp_path / "index.html").write_text(content)
            return f"http://localhost:{site.server_port}/"

        yield page
        site.shutdown()


def with_client(study, script=""):
    arguments = f'"{study.server.url}", "{study.slug}", "{study.key}"'
    return f'import {{Client}} from "./firststrike.mjs"; window.client = new Client({arguments}); {script}'


def test_the_module_is_under_5_kb_gzipped():
    assert len(gzip.compress(MODULE.read_bytes())) < 5 * 1024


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
    assert [event.get("accepted") for event in study.events()].count("describe-bits") == 5
    assert study.report()["counts"] == {"participants": 0, "negotiations": 0, "interactions": 0, "orphans": 0}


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


def with_errors(study, url=None):
    """A page's script, whose client puts what it reports in `errors`."""
    arguments = f'"{url or study.server.url}", "{study.slug}", "{study.key}", {{onError: (text) => errors.push(text)}}'
    return f'import {{Client}} from "./firststrike.mjs"; window.errors = []; window.client = new Client({arguments});'


def test_offline_it_leaves_the_app_its_storage_says_so_and_still_delivers_all(tab, study, other_site):
    page = tab.open(other_site(with_errors(study)))
    tab.context.set_offline(True)
    page.evaluate("() => { for (let n = 0; n < 9000; n++) client.log({text: 'x'.repeat(1000)}) }")
    page.evaluate("() => localStorage.setItem('the app', 'x'.repeat(4_000_000))")
    assert page.evaluate("() => client.flush()") is False
    assert "dropped if the page closes" in page.evaluate("() => errors[0]")
    tab.context.set_offline(False)
    assert page.evaluate("() => client.flush()") is True
    assert study.report()["counts"]["interactions"] == 9000
    tab.expect_failed_requests()


def test_with_storage_full_it_says_so_and_delivers(tab, study, other_site):
    page = tab.open(other_site(with_errors(study)))
    fill = "for (let size = 2 ** 23; size >= 1; size /= 2) try { localStorage.setItem(size, 'x'.repeat(size)) } catch {}"
    assert page.evaluate(f"() => {{ {fill}; client.log({{text: 'a'}}); return client.flush() }}") is True
    assert "storage is full" in page.evaluate("() => errors[0]")
    assert len(study.events()) == 1


def test_a_dropped_event_is_reported_and_makes_the_flush_false(tab, study, other_site):
    page = tab.open(other_site(with_errors(study)))
    script = "() => { client.log({text: 'x'.repeat(21 * 2 ** 20)}); client.log({text: 'a'}); return client.flush() }"
    assert page.evaluate(script) is False
    assert "dropped: it is over 20 MB" in page.evaluate("() => errors[0]")
    assert [event["text"] for event in study.events()] == ["a"]


def test_an_event_that_a_proxy_cuts_off_holds_up_no_other(tab, study, other_site):
    with proxy(study.server, cuts_off=b"poison") as url:
        page = tab.open(other_site(with_errors(study, url)))
        script = (
            "() => { for (const text of ['a', 'poison', 'b']) client.log({text}); return client.flush() }"
        )
        assert page.evaluate(script) is False
        assert [event["text"] for event in study.events()] == ["a", "b"]
        page.close()
    tab.expect_failed_requests()


@pytest.mark.parametrize(
    ("before", "after", "at_least"),
    [
        ("navigator.sendBeacon('/', 'x'.repeat(10_000))", "", 40),
        ("", "client.log({text: 'a', metadata: {big: 'x'.repeat(70_000)}})", 50),
    ],
    ids=["after the page's own beacon", "past an event that is too large"],
)
def test_a_beacon_carries_as_much_as_fits(tab, study, other_site, before, after, at_least):
    page = tab.open(other_site(with_errors(study)))
    page.evaluate(
        f"""() => {{
            window.fetch = () => Promise.reject(new Error("only beacons get out"));
            for (let n = 0; n < 100; n++) client.log({{text: "x".repeat(1000)}});
            {before}; {after};
            dispatchEvent(new Event("pagehide"));
        }}"""
    )
    wait_for(lambda: len(study.events()) >= at_least)
    page.close()
    tab.expect_failed_requests()


def test_the_connect_pages_script_lets_the_app_run_while_the_server_is_down(tab, install, other_site):
    study = install.serve().new_study()
    snippet = html.unescape(re.search(r'id="javascript">(.*?)</', study.html("connect"), re.S)[1])
    study.server.stop()
    page = tab.open(other_site(f"{snippet}\nonSubmit('typed'); here.textContent = 'the app ran';"))
    expect(page.locator("#here")).to_have_text("the app ran")
    page.wait_for_load_state("networkidle")
    tab.expect_failed_requests()


def test_a_public_page_that_cannot_reach_loopback_is_told_of_the_permission(tab, study):
    # The site exists only in this browser, which answers for it.
    site = "https://app.localhost/"
    tab.context.route(
        site, lambda route: route.fulfill(content_type="text/html", body='<link rel="icon" href="data:,">')
    )
    tab.context.route(
        f"{site}*.mjs", lambda route: route.fulfill(content_type="text/javascript", path=MODULE)
    )
    tab.context.route(f"{study.server.url}/**", lambda route: route.abort())
    page = tab.open(site)
    page.add_script_tag(type="module", content=f"{with_errors(study)} client.log({{text: 'a'}});")
    wait_for(lambda: page.evaluate("() => window.errors?.length"))
    assert "local network access" in page.evaluate("() => errors[0]")
    tab.faults.clear()


def test_a_give_up_before_anything_is_shown_keeps_its_interaction(tab, study, other_site):
    script = """client.bind({participant: "p"}).start("too slow").giveUp(); here.textContent = await client.flush();"""
    expect(tab.open(other_site(with_client(study, script))).locator("#here")).to_have_text("true")
    assert [(row["text"], row["outcome"]) for row in study.table("interactions.csv")] == [
        ("too slow", "give_up")
    ]


def test_events_left_for_another_address_are_named(tab, study, other_site):
    script = """localStorage["firststrike http://localhost:1/api/v1/studies/s/events 1 0 a"] = "{}";
        new Client(location.origin, "s", "key", {onError: (message) => (here.textContent = message)});"""
    expect(tab.open(other_site(with_client(study, script))).locator("#here")).to_contain_text("localhost:1/")


def test_tool_calls_are_logged_and_accepted_by_their_own_id(tab, study, other_site):
    script = """
    const calls = [7, 8].map((time) => ({ id: `call_${time}`, function: { name: "a", arguments: `{"at": ${time}}` } }));
    const attempt = client.bind({ participant: "p" }).start("wake me at eight");
    await attempt.shown(calls);
    attempt.accept("call_8");"""
    tab.open(other_site(with_client(study, script)))
    wait_for(lambda: len(study.events()) == 2)
    found = study.values()
    assert (found["accepted_rank"], found["frame_accuracy"], found["frame_n_best_accuracy"]) == (2, 0, 1)


def test_an_apps_own_object_is_accepted_by_its_id_whatever_else_it_holds(tab, study, other_site):
    script = """
    const item = { id: "close", name: "Close", args: [] };
    item.menu = [item];
    const attempt = client.bind({ participant: "p" }).start("shut");
    await attempt.shown(["open", "close"]);
    attempt.accept(item);"""
    tab.open(other_site(with_client(study, script)))
    wait_for(lambda: study.values()["accepted_rank"])
    assert study.values()["accepted_rank"] == 2


@pytest.mark.parametrize("choice", ['"b2"', "calls"])
def test_a_reply_is_accepted_by_a_calls_id_or_by_its_calls(tab, study, other_site, choice):
    script = f"""const calls = ["a1", "b2"].map((id) => ({{ toolCallId: id, toolName: "f", input: {{ id: id + id }} }}));
        const attempt = client.bind({{ participant: "p" }}).start("go", {{ oracle_calls: calls }});
        await attempt.called(calls); attempt.accept({choice});"""
    tab.open(other_site(with_client(study, script)))
    wait_for(lambda: len(study.events()) == 2)
    assert study.values()["task_success"] == 1
