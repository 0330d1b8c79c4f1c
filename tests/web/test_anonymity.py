"""Sweeps every route that reads a study, so that a new route or file can't leak. All that is private holds SECRET."""

import html
import io
import re
import zipfile

import pytest

from tests.support.logs import messy_log, said
from tests.support.routes import every_route

SECRET = "zqxsecret"
TREE = f"(S (NP (N {SECRET})) (VP (V sleeps)))"


def private(event):
    names = ("id", "interaction", "participant", "session", "negotiation", "text")
    return (
        event
        | {name: f"{SECRET} {event[name]}" for name in names if name in event}
        | {
            "metadata": {
                SECRET: SECRET,
                "note": f"{SECRET} note",
                "cost": len(event) if "text" in event else SECRET,
            }
        }
    )


@pytest.fixture(scope="module")
def used(server, tmp_path_factory):
    """A study in which every feature has been used."""
    study = server.new_study(
        criteria=[{"measure": "first_strike", "at_least": 0.5}],
        measures=[{"key": "cost", "field": "metadata.cost"}],
    )
    offered = [{"id": "a", "label": SECRET, "score": 0.5, "tree": TREE}, {"id": "b", "label": SECRET}]
    offered = [
        candidate | {"slots": {"who": SECRET, "more": [{"x": f"{SECRET} 2"}]}} for candidate in offered
    ]
    first = said(id="first", session="s", condition="x", candidates=offered, oracle=["b"], oracle_tree=TREE)
    odd = [
        {
            "type": "feedback",
            "interaction": "first",
            "accepted": {"id": "b", "slots": {"who": f"{SECRET} 3"}},
        },
        said(
            candidates=[{"name": "a", "input": {"who": SECRET}}], oracle=["a"], oracle_slots={"who": SECRET}
        ),
        said(candidates=[{"name": "a", "input": SECRET}], oracle=["b"], oracle_slots={"who": SECRET}),
        said(**{SECRET: 1}),
        said(latency_ms=SECRET),
        {"type": "feedback", "interaction": "lost", "outcome": "accept"},
    ]
    study.post([private(event) for event in (first, *messy_log(1), *odd)])
    labels = [
        {
            "interaction": f"{SECRET} first",
            "labeler": f"{SECRET} {name}",
            "oracle": [name],
            "oracle_slots": {"who": SECRET},
        }
        for name in "ab"
    ]
    study.send("labels", labels)
    study.send("tags", {"interaction": f"{SECRET} first", "tags": [f"{SECRET} said so"]}, method="PUT")
    study.send("exclusions", {"participant": f"{SECRET} q", "session": f"{SECRET} s1", "reason": SECRET}, 201)
    where = {"metadata.note": f"{SECRET} note", "participant": [f"{SECRET} r"]}
    study.send("exclusions", {"where": where, "reason": SECRET}, 201)
    study.send("costs", {"date": "2026-03-01", "hours": 1, "note": SECRET}, 201)
    study.send("keys", {"name": SECRET, "role": "labeler"}, 201)
    folder = tmp_path_factory.mktemp(SECRET)
    (folder / "parser.py").write_text(
        "def parse(text): return {'name': 'a', 'input': {'who': text}} if text.endswith('1') else int(text)"
    )
    (folder / "ids.csv").write_text(f"id,description\na,{SECRET}\n")
    server.install.run("replay", study.slug, "--name", "next", "--parser", f"{folder}/parser.py:parse")
    server.install.run("import-repertoire", study.slug, folder / "ids.csv")
    return study


def reading_paths(study):
    paths = (route.path for route in every_route() if "GET" in route.methods and "{study}" in route.path)
    return [re.sub(r"\{.*?\}", "1", path.replace("{study}", study.slug)) for path in paths]


def leaks(reply):
    content = reply.content
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    return SECRET.encode() in content


@pytest.mark.slow
def test_the_sweep_finds_the_secret_where_nothing_is_hidden(used):
    for name in ("agreement", "exclusions", "costs", "keys", "health", "replay", "diagnose", "bundle.zip"):
        paths = [path for path in reading_paths(used) if path.endswith(f"/{name}")]
        assert any(leaks(used.http.get(path)) for path in paths), name


@pytest.mark.parametrize(
    "asked",
    [{}, {"by": ["participant", "session"]}, {"participant": f"{SECRET} p", "labeler": "new", "q": "a"}],
)
@pytest.mark.slow
def test_no_route_leaks(used, asked):
    for path in reading_paths(used):
        # A route of the API refuses a parameter that it doesn't take, and is then asked without the last.
        needed = {"measure": "first_strike", "difference": 0.1} if path.endswith("/plan") else {}
        wanted = [*asked.items()]
        while (
            reply := used.http.get(path, params=dict(wanted, anonymous="true", **needed))
        ).status_code == 422 and wanted:
            wanted.pop()
        # This study may have too few people to plan from, but the refusal must not leak either.
        assert reply.status_code in (200, *([422] if needed else [])), path
        assert not leaks(reply), path


def test_no_link_on_an_anonymous_page_leaves_the_anonymous_form(used):
    for path in reading_paths(used):
        if not path.startswith("/api/"):
            page = used.http.get(path, params={"anonymous": "true"}).text
            # These two say that they lead out of it.
            page = re.sub(r'<a class="chip"[^>]*><span>anonymous|<a [^>]*>Open the real ones', "", page)
            links = re.findall(rf'href="([^"]*/studies/{used.slug}[^"]*)"', html.unescape(page))
            assert [link for link in links if "anonymous=true" not in link] == [], path


@pytest.mark.slow
def test_no_chart_or_list_downloads_a_leak(used):
    pages = (
        used.http.get(path, params={"anonymous": "true"}).text
        for path in reading_paths(used)
        if "/api/" not in path
    )
    links = {html.unescape(link) for page in pages for link in re.findall(r'href="([^"]*csv=[^"]*)"', page)}
    assert len(links) > 20
    assert [link for link in links if leaks(used.http.get(link).raise_for_status())] == []


@pytest.mark.slow
def test_no_command_leaks(used, tmp_path):
    run = used.server.install.run
    printed = [
        run("report", used.slug, "--anonymous", "--by", "participant"),
        run("compare", used.slug, "--anonymous"),
        run("export", used.slug, "--anonymous", "-o", tmp_path),
        run("paper", used.slug, "--anonymous", "-o", tmp_path),
    ]
    assert [done.args for done in printed if SECRET in done.stdout] == []
    assert [file.name for file in tmp_path.rglob("*.*") if SECRET.encode() in file.read_bytes()] == []


def test_the_anonymous_bundle_gives_the_same_figures_and_replays(used, install):
    install.run(
        "import", "copy", install.write("bundle.zip", used.get("bundle.zip", anonymous="true").content)
    )
    copy = install.serve().study("copy")
    # Trees hold the words that were typed, so they are left out.
    figures = {key: value for key, value in copy.values().items() if value is not None}
    assert figures.keys() >= {"top_n_recall", "slot_f", "custom.cost"}
    assert figures.items() <= used.values().items()
    assert copy.get("replays").json()[0]["counts"] == used.get("replays").json()[0]["counts"]


def test_hint3s_anonymous_bundle_is_still_paired_by_text(hint3, install):
    install.run(
        "import", "copy", install.write("bundle.zip", hint3.get("bundle.zip", anonymous="true").content)
    )
    compared = install.serve().study("copy").get("compare").json()
    assert compared["paired_by"] == "text and situation"
    assert compared == hint3.get("compare").json()
