"""The docs fail a test when they fall behind the product."""

import re
import subprocess
from pathlib import Path

import pytest

from firststrike.cli.commands import app
from firststrike.config import Config
from firststrike.model.events.schema import KEYS
from firststrike.model.settings.study import Settings
from tests.support.hosting import Participant
from tests.support.measure_docs import markdown
from tests.support.servers import COMMAND

ROOT = Path(__file__).parents[1]
# Every code that the check of an event can give, from its source.
PROBLEM_CODES = {
    code
    for path in (ROOT / "app/firststrike/model").rglob("*.py")
    for code in re.findall(r'(?:Rejected|Problem)\(\s*"(\w+)"', path.read_text())
} | {"invalid_json", "erased", "too_long", "parser_failed"}


def doc(name):
    return (ROOT / "docs" / name).read_text()


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_measures_page_is_the_generated_one():
    assert doc("measures.md") == markdown()


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("events.md", [*PROBLEM_CODES, *set().union(*KEYS.values())]),
        ("model.md", Settings.model_fields),
        ("api.md", [f"FIRSTSTRIKE_{name.upper()}" for name in Config.model_fields]),
        ("api.md", [f"firststrike {command.name}" for command in app.registered_commands]),
    ],
)
def test_every_public_name_is_documented(page, names):
    assert [name for name in names if not re.search(f"`{name}[` ]", doc(page))] == []


def test_every_route_is_documented(server):
    paths = [
        path.removeprefix("/api/v1/studies") for path in server.http.get("/openapi.json").json()["paths"]
    ]
    assert [path for path in paths if path and f"{path}`" not in doc("api.md")] == []


def test_links_between_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"


def test_the_readmes_first_post(server):
    script = re.search(r"```sh\n(curl.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    subprocess.run(
        ["bash", "-c", script.replace("localhost:8000", server.url)], check=True, capture_output=True
    )
    assert server.study("pilot").values()["first_strike"] == 1


def take_part(tab, study):
    person = Participant(tab, tab.open(f"{study.url}/design").inner_text("#link")).begin()
    for _ in range(2):
        word = "save" if "Keep" in person.page.inner_text("#goal") else "delete"
        person.say(word)
        person.press(word.capitalize())
        person.answer("4")
    person.sees("Thank you")


@pytest.mark.slow
def test_the_tutorials_commands_print_what_it_shows(install, tab):
    _, *blocks = re.findall(r"```(sh|text|python)\n(.*?)\n```", doc("tutorial.md"), re.S)
    printed, checked = "", 0
    for kind, block in blocks:
        if kind == "text":
            assert block in printed
            checked += 1
            continue
        if kind == "python":
            install.write("parsers.py", block)
            continue
        if block.startswith("./run serve"):
            server = install.serve(*block.split()[1:])
            continue
        if block == "./run report commands":
            take_part(tab, server.study("commands"))
        script = block.replace("./run", COMMAND).replace("localhost:8000", f"--fail -s {server.url}")
        printed = subprocess.check_output(
            ["bash", "-ec", script], cwd=install.folder, env=install.environment, text=True
        )
    assert checked == 5
    assert (install.folder / "paper" / "report.html").exists()
