import pytest
from typer.testing import CliRunner

from firststrike.analysis.query.query import PARAMETERS
from firststrike.cli.commands import app
from tests.support.logs import said

FLAGS = [f"--{name.replace('_', '-')}" for name in ("where", *PARAMETERS)]


def run(*arguments):
    return CliRunner().invoke(app, arguments)


def test_the_filters_are_listed_once():
    listed = run("--help").stdout
    assert [flag for flag in FLAGS if listed.count(f"  {flag} ") != 1] == []


@pytest.mark.parametrize("command", ["report", "compare", "plan", "export", "paper", "replay"])
def test_every_command_that_reads_a_study_takes_every_filter_and_says_where_they_are(command):
    text = run(command, "--help").stdout
    assert "filters in `firststrike --help`" in text
    assert [flag for flag in FLAGS if f"  {flag} " in text] == []
    refused = [flag for flag in FLAGS if run(command, flag, "1", "--help").exit_code]
    # A replayed parser must be given the real texts.
    assert refused == (["--anonymous"] if command == "replay" else [])


def test_a_report_is_filtered_by_parser_version(install):
    install.run(
        "import", "s", install.write("log.jsonl", [said(parser_version=f"v{n}") for n in (1, 2, 2, 3)])
    )
    assert (
        install.report("s", "--parser-version", "v2", "--parser-version", "v3")["counts"]["interactions"] == 3
    )


def test_a_check_fails_on_a_mistyped_filter_and_names_it(install):
    criteria = 'criteria=[{"measure": "first_strike", "at_least": 0.5}]'
    install.run("import", "s", install.write("log.jsonl", [said(condition="A")]), "--set", criteria)
    assert (
        "No event has the condition 'a'"
        in install.run("report", "s", "--condition", "a", "--check", status=1).stderr
    )
