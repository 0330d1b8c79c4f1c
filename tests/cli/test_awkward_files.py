"""Small awkward files from beside the checkout, with the right results that come with them."""

import json

import pytest
from pytest import approx

from tests.support.servers import values

FOLDERS, CASES = ("imports", "replies"), 22
SURVEYS = 11
# Where the import stops and asks, what the user answers.
ANSWERS = {
    "list-commas.csv": ["--list-separator", ","],
    "long-ranked-rows.csv": ["--map", "doc=candidates"],
    "two-files-a.csv": ["--add"],
    "chosen-index.csv": ["--map", "choice=accepted_index"],
    "openai-parallel-as-candidates.jsonl": ["--map", "candidates=tool_calls"],
    "luis-unsorted.jsonl": ["--rank-by", "score"],
}


def cases(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("kind", FOLDERS)
def test_no_case_is_left_out(data, kind):
    assert len(cases(data / kind)) == CASES


@pytest.mark.parametrize("number", range(CASES))
@pytest.mark.parametrize("kind", FOLDERS)
def test_an_awkward_file_gives_the_right_figures(install, data, kind, number):
    folder = data / kind
    case = cases(folder)[number]
    arguments = [folder / word if (folder / word).is_file() else word for word in case["args"]]
    answer = ANSWERS.get(case["args"][0], [])
    if answer:
        assert case["may_stop_and_ask"]
        assert " ".join(answer) in install.run("import", "s", *arguments, status=1).stderr
    install.run("import", "s", *arguments, *answer)
    report = install.report("s")
    found = values(report) | report["counts"]
    assert {name: found[name] for name in case["right"]} == approx(case["right"])


@pytest.mark.parametrize("name", ["chat-list-input.jsonl", "chat-list-messages.jsonl"])
def test_of_a_chat_only_the_last_words_are_stored(install, data, name):
    (case,) = (case for case in cases(data / "replies") if case["args"] == [name])
    install.run("import", "s", data / "replies" / name)
    stored = b"".join(path.read_bytes() for path in install.folder.glob("*.db*"))
    assert b"interaction" in stored
    assert [text for text in case["absent"] if text.encode() in stored] == []


def test_no_survey_is_left_out(data):
    assert len(cases(data / "surveys")) == SURVEYS


@pytest.mark.parametrize("number", range(SURVEYS))
def test_a_surveys_export_gives_the_right_figures(install, data, number):
    folder = data / "surveys"
    case = cases(folder)[number]
    name, *options = case["args"]
    settings = case["settings"]["questionnaires"]

    def run(*arguments, status=0):
        return install.run(
            "import", "s", *arguments, "--set", f"questionnaires={json.dumps(settings)}", status=status
        )

    for (log,) in case.get("before", ()):
        run(folder / log)
    if name == "sus-technique.csv":
        assert "--map Technique=condition" in run(folder / name, *options, status=1).stderr
        options += ["--map", "Technique=condition"]
    elif name == "tlx-21-ticks.csv":
        assert "1 and 21, and the score percent" in run(folder / name, *options, status=1).stderr
        settings[0] |= {"low": 1, "high": 21, "score": "percent"}
    run(folder / name, *options)
    assert " 0 stored" in run(folder / name, *options).stderr
    for where, right in {"": case["right"], **case.get("right_where", {})}.items():
        report = install.report("s", *(["--where", where] if where else []))
        found = values(report) | report["counts"]
        assert {name: found[name] for name in right} == approx(right)
    stored = b"".join(path.read_bytes() for path in install.folder.glob("*.db*"))
    assert [text for text in case.get("absent", ()) if text.encode() in stored] == []
