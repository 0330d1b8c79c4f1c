"""Sweeps every route that reads a study, so that a new route or file can't leak. All that is private holds SECRET."""

import html
import io
import random
import re
import zipfile
from datetime import UTC, datetime

import pytest

from firststrike.model.events.fields import EVENT_TYPES, Kind, fields_of
from firststrike.model.events.schema import Candidate
from tests.support.logs import START, said
from tests.support.routes import every_route

SECRET = "zqxsecret"
# One fewer than it takes to make a name readable.
PEOPLE = [f"{SECRET} {name}" for name in "pqrs"]
READABLE = ("condition", "parser_version")
# The events' month, and the day on which the server stored them.
REAL_DATES = re.compile(rf"2026-03-|{datetime.now(UTC):%Y-%m-%d}".encode())


def marked_events(seed):
    """Every string and key of every field holds SECRET. A new kind of field, or key of a candidate, fails here."""
    rng = random.Random(seed)

    def word():
        return rng.choice(["{}1", "{}2", "a.{}", "{}-é"]).format(SECRET)

    def nested(depth=2):
        values = [word(), [word()], *([nested(depth - 1), [nested(depth - 1)]] if depth else [])]
        return {word(): rng.choice(values), word(): rng.choice(values)}

    def tree():
        whole = f"({word()} ({word()} ({word()} {SECRET})) (NP-{SECRET} ({word()} {SECRET}s) (. {SECRET})))"
        return rng.choice([whole, whole, whole, whole[:-1], f"{SECRET} {whole}"])

    def candidates():
        of_key = {"id": word, "label": word, "score": rng.random, "tree": tree, "slots": nested}
        plain = {key: of_key[key]() for key in Candidate.__struct_fields__}
        calls = [{"name": word(), "input": nested()}, {"name": word(), "input": word()}]
        return [plain, {"calls": calls}, {"id": word(), word(): word()}]

    of_kind = {
        **dict.fromkeys((Kind.ID, Kind.NAME, Kind.TEXT, Kind.REPRESENTATION), word),
        **dict.fromkeys((Kind.COUNT, Kind.FROM_ONE, Kind.MILLISECONDS), lambda: rng.randint(1, 3)),
        Kind.TREE: tree,
        Kind.REPRESENTATIONS: lambda: [word()],
        Kind.CANDIDATES: candidates,
        Kind.OUTCOME: lambda: "accept",
        Kind.SILENCE: lambda: "accept",
        Kind.TIME: lambda: START + rng.randrange(3 * 86_400),
        Kind.SLOTS: nested,
        Kind.ANSWERS: lambda: {word(): word(), f"{word()} age": 97, f"{SECRET}: Was it easy?": 4},
        Kind.OBJECT: lambda: nested() | {"note": f"{SECRET} note", "cost": rng.choice([1, 2, SECRET])},
    }
    for number in range(24):
        for kind in EVENT_TYPES:
            event = {field.name: of_kind[field.kind]() for field in fields_of(kind)}
            chosen = {name: rng.choice("xy") for name in READABLE} | {
                "id": f"{SECRET} {kind} {number}",
                "interaction": f"{SECRET} interaction {2 * number}",
                "participant": rng.choice(PEOPLE),
                "questionnaire": rng.choice([word(), "feel"]),
            }
            event |= {name: value for name, value in chosen.items() if name in event}
            # Both together would have to agree.
            event.pop(rng.choice(["accepted", "accepted_rank"]), None)
            yield event | {"type": kind, word(): word()}


@pytest.fixture(scope="module")
def used(server, tmp_path_factory):
    """A study in which every feature has been used."""
    feel = {
        "key": "feel",
        "low": 1,
        "high": 5,
        "score": "mean",
        "items": [{"key": "q", "text": "Was it easy?"}],
    }
    study = server.new_study(
        timezone="Asia/Kolkata",
        criteria=[{"measure": "first_strike", "at_least": 0.5}],
        measures=[{"key": "cost", "field": "metadata.cost"}, {"key": "typo", "field": "metadata.zqx"}],
        questionnaires=[feel],
        design={"kind": "within", "conditions": ["x", "y"]},
        tasks=[{"id": f"{SECRET} withdrawn"}],
    )
    study.send("enrollments", {"participant": f"{SECRET} pilot"})
    study.send("exclusions", {"participant": f"{SECRET} pilot", "reason": "only in the paper"}, 201)
    study.send("", {"tasks": [{"id": "warm-up", "practice": True}]}, method="PATCH")
    assert study.post(list(marked_events(seed=25)))["rejected"] == []
    practice = said(PEOPLE[0], task="warm-up", text=SECRET, situation=SECRET, candidates=[SECRET])
    study.post([practice, said(latency_ms=SECRET), {"type": SECRET}, {SECRET: SECRET}])
    first = f"{SECRET} interaction 1"
    label = {"interaction": first, "oracle_slots": {SECRET: {SECRET: SECRET}}}
    study.send("labels", [label | {"labeler": name, "oracle": [name]} for name in PEOPLE[:2]])
    study.send("tags", {"interaction": first, "tags": [f"{SECRET} said so"]}, method="PUT")
    for exclusion in (
        {"participant": PEOPLE[1], "session": f"{SECRET}1"},
        {"where": {"metadata.note": f"{SECRET} note", "participant": [PEOPLE[2]], "task": f"{SECRET}1"}},
        {"where": {f"metadata.{SECRET}1": f"{SECRET}2", f"answers.{SECRET}1": f"{SECRET}2"}},
        {"where": {"day": "2026-03-02"}, "from": "2026-03-02T18:00"},
    ):
        study.send("exclusions", exclusion | {"reason": "only in the paper"}, 201)
    study.send("costs", {"date": "2026-03-01", "hours": 1, "note": SECRET}, 201)
    study.send("keys", {"name": SECRET, "role": "labeler"}, 201)
    folder = tmp_path_factory.mktemp(SECRET)
    (folder / "parser.py").write_text(
        "def parse(text): return {'name': text, 'input': {text: text}} if text.endswith('1') else int(text)"
    )
    (folder / "ids.csv").write_text(f"id,description\na,{SECRET}\n")
    (folder / f"{SECRET}.csv").write_text(f"participant,text,time\n{PEOPLE[0]},{SECRET},{START}\n")
    server.install.run("import", study.slug, folder / f"{SECRET}.csv")
    server.install.run("replay", study.slug, "--name", "next", "--parser", f"{folder}/parser.py:parse")
    server.install.run("import-repertoire", study.slug, folder / "ids.csv")
    return study


def reading_paths(study):
    paths = (
        route.path for route in every_route() if "GET" in route.methods and "/studies/{study}" in route.path
    )
    return [re.sub(r"\{.*?\}", "1", path.replace("{study}", study.slug)) for path in paths]


def unpacked(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


def leaks(reply):
    content = unpacked(reply.content)
    return SECRET.encode() in content or b"only in the paper" in content


@pytest.mark.slow
def test_the_sweep_finds_the_secret_where_nothing_is_hidden(used):
    for name in ("agreement", "exclusions", "costs", "keys", "health", "replay", "diagnose", "bundle.zip"):
        paths = [path for path in reading_paths(used) if path.endswith(f"/{name}")]
        assert any(leaks(used.http.get(path)) for path in paths), name


@pytest.mark.parametrize(
    "asked",
    [
        {},
        pytest.param({"by": ["participant", "situation"]}, marks=pytest.mark.slow),
        pytest.param(
            {
                "participant": PEOPLE[0],
                "task": f"{SECRET}2",
                "from": "2026-03-02",
                "labeler": "new",
                "q": "a",
            },
            marks=pytest.mark.slow,
        ),
    ],
)
def test_no_route_leaks(used, asked):
    # Its figures are slow to draw, and the command's test below searches the same files.
    for path in (path for path in reading_paths(used) if not path.endswith("/paper.zip")):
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
        assert REAL_DATES.findall(unpacked(reply.content)) == [], path
        if download := reply.headers.get("content-disposition"):
            assert f'filename="{used.slug}-anonymous-' in download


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


def files_that_leak(folder):
    files = list(folder.rglob("*.*"))
    assert len(files) > 10
    return [file.name for file in files if SECRET.encode() in unpacked(file.read_bytes())]


@pytest.mark.slow
def test_no_command_leaks(used):
    install = used.server.install
    for command, *options in (("report", "--by", "participant"), ("compare",)):
        assert SECRET not in install.run(command, used.slug, "--anonymous", *options).stdout
    for command in ("export", "paper"):
        install.run(command, used.slug, "--anonymous")
        assert files_that_leak(install.folder / f"{used.slug}-anonymous-{command}") == []


@pytest.mark.slow
def test_the_real_paper_has_no_participants_words_or_names(used, tmp_path):
    split = ("--factor", "participant", "--baseline", PEOPLE[0])
    used.server.install.run("paper", used.slug, "-o", tmp_path, *split)
    assert files_that_leak(tmp_path) == []
    assert "only in the paper" in (tmp_path / "methods.txt").read_text()


def test_the_anonymous_report_has_the_real_ones_figures(used):
    def figures(**asked):
        return [row | {"notes": None} for row in used.get("report", by="condition", **asked).json()["rows"]]

    assert figures(anonymous="true") == figures()


def test_the_anonymous_bundle_gives_the_same_figures_and_replays(used, install):
    install.run(
        "import", "copy", install.write("bundle.zip", used.get("bundle.zip", anonymous="true").content)
    )
    copy = install.serve().study("copy")
    figures = copy.values()
    assert None not in [figures[key] for key in ("slot_f", "labeled_f", "custom.cost", "questionnaire.feel")]
    assert figures == used.values()
    assert copy.get("replays").json()[0]["counts"] == used.get("replays").json()[0]["counts"]


def test_hint3s_anonymous_bundle_is_still_paired_by_text(hint3, install):
    install.run(
        "import", "copy", install.write("bundle.zip", hint3.get("bundle.zip", anonymous="true").content)
    )
    compared = install.serve().study("copy").get("compare").json()
    assert compared["paired_by"] == "text and situation"
    assert compared == hint3.get("compare").json()
