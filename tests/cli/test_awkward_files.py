"""Small awkward files from beside the checkout, with the right results that come with them."""

import json

import pytest
from pytest import approx

from tests.support.servers import values

CASES = 22
# Where the import stops and asks, what the user answers.
ANSWERS = {
    "list-commas.csv": ["--list-separator", ","],
    "long-ranked-rows.csv": ["--map", "doc=candidates"],
    "two-files-a.csv": ["--add"],
    "chosen-index.csv": ["--map", "choice=accepted_index"],
}


def cases(data):
    return json.loads((data / "imports" / "expected.json").read_text())


def test_no_case_is_left_out(data):
    assert len(cases(data)) == CASES


@pytest.mark.parametrize("number", range(CASES))
def test_an_awkward_file_gives_the_right_figures(install, data, number):
    case, folder = cases(data)[number], data / "imports"
    arguments = [folder / word if (folder / word).is_file() else word for word in case["args"]]
    answer = ANSWERS.get(case["args"][0], [])
    if answer:
        assert case["may_stop_and_ask"]
        assert " ".join(answer) in install.run("import", "s", *arguments, status=1).stderr
    install.run("import", "s", *arguments, *answer)
    report = install.report("s")
    found = values(report) | report["counts"]
    assert {name: found[name] for name in case["right"]} == approx(case["right"])
