"""Expected values are EVALB's own output, or worked by hand from its rules."""

import subprocess
import sys
from pathlib import Path

import pytest

from firststrike.trees.evalb import Evalb, TooManyErrors
from firststrike.trees.rules import COLLINS, Rules

TEA = "(NP (NN tea))"


def evalb(gold, test, parameters=None):
    """The first row's status, matched, gold and test; the report; and the messages."""
    rules, messages, report = (
        COLLINS if parameters is None else Rules().with_file(parameters, pytest.fail),
        [],
        "",
    )
    try:
        for piece in Evalb(rules, messages.append).report(
            gold.encode().splitlines(True), test.encode().splitlines(True)
        ):
            report += piece
    except TooManyErrors:
        report += "STOPPED " * 8
    row = report.splitlines()[3].split()
    return f"{row[2]}: {'/'.join(row[5:8])}", report, b"".join(messages).decode()


@pytest.mark.parametrize(
    ("parameters", "pair", "expected"),
    [("sample", "evalb/sample", "built")]
    + [
        (parameters, f"trees/{name}", expected)
        for name in ("open", "craft-open")
        for parameters, expected in (("COLLINS", "collins"), ("COLLINS-unlabelled", "unlabelled"))
    ],
)
def test_the_output_is_evalbs_byte_for_byte(install, data, parameters, pair, expected):
    files = (data / f"{pair}.gld", data / f"{pair}.tst")
    done = install.run("evalb", "-p", data / "evalb" / f"{parameters}.prm", *files, text=False)
    assert done.stdout == (data / f"{pair}.{expected}.rsl").read_bytes()
    assert done.stderr == (data / f"{pair}.{expected.replace('unlabelled', 'collins')}.err").read_bytes()


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_the_built_in_settings_are_collins_prm(data, ending):
    content = (data / "evalb" / "COLLINS.prm").read_bytes().replace(b"\n", ending)
    assert Rules().with_file(content, pytest.fail) == COLLINS


@pytest.mark.parametrize(
    ("gold", "test", "expected"),
    [
        ("(NP (NN tea) (: -) (NN time))", "(NP (NN tea) (HYPH -) (NN time))", "1: 0/0/0"),
        ("(S " * 210 + "(N a)" + ")" * 210, None, "0: 210/210/210"),
        (f"(ROOT {TEA})", "(ROOT (VP (NN tea)))", "0: 1/2/2"),
        (f"(TOP {TEA})", "(TOP (VP (NN tea)))", "0: 0/1/1"),
        (f"(NP {TEA})", None, "0: 2/2/2"),
        ("( (S (NN tea) (VBZ cools)))", None, "0: 2/2/2"),
        ("(N a)", None, "0: 0/0/0"),
        ("(NP (NN ice) (HYPH ) (NN tea))", None, "0: 1/1/1"),
        ("(NP-SBJ=1 (X) (-A- (NN a\xa0b)))", "(NP ( (NN a\xa0b)))", "0: 2/2/2"),
        (TEA, "(())", "2: 0/0/0"),
        (TEA, "(NP (. .)", "2: 0/0/0"),
        (TEA, TEA + ")", "1: 1/1/1"),
    ],
)
def test_rows(gold, test, expected):
    assert evalb(gold, test or gold)[0] == expected


def test_equal_labels_are_not_transitive_so_order_matters():
    chain = b"EQ_LABEL A B\nEQ_LABEL B C\n"
    assert evalb("(B (A (N a)))", "(A (C (N a)))", chain)[0] == "0: 1/2/2"
    assert evalb("(B (A (N a)))", "(C (A (N a)))", chain)[0] == "0: 2/2/2"


def test_a_quote_dropped_on_one_side_is_put_back():
    gold, test = "(S (NP (N boys) (POS ')) (N tea))", "(S (NP (N boys) ('' ')) (N tea))"
    assert evalb(gold, test, b"DELETE_LABEL ''\n")[0] == "1: 0/0/0"
    assert evalb(gold, test, b"DELETE_LABEL ''\nQUOTE_LABEL ''\nQUOTE_LABEL POS\n")[0] == "0: 2/2/2"


def test_two_quotes_are_both_put_back_as_the_docs_say():
    gold, test = (f"(S (NP (N a) ({tag} ')) (NP (N b) ({tag} ')))" for tag in ("POS", "''"))
    assert evalb(gold, test, b"DELETE_LABEL ''\nQUOTE_LABEL ''\nQUOTE_LABEL POS\n")[0] == "0: 3/3/3"
    assert (
        "two or more quote marks" in (Path(__file__).parents[2] / "docs" / "slots-and-trees.md").read_text()
    )


def test_totals():
    assert "FMeasure       =   -nan" in evalb("(N a)", "(N a)")[1]
    _, report, _ = evalb(f"{TEA}\n(NP (NN ice))\n", f"{TEA}\n\n")
    assert "FMeasure       = 100.00" in report
    assert "Skip  sentence  =      1" in report
    assert "too many lines in test file" in evalb(TEA, f"{TEA}\n{TEA}")[2]


@pytest.mark.parametrize("broken", ["(N a )", "(N a b)", "tea", "\ufeff" + TEA])
def test_stray_text_ends_the_run(broken):
    assert "STOPPED" in evalb(TEA, broken)[1]


def test_options_and_exit_codes(install):
    gold, test = install.write("g", f"{TEA}\n" * 12), install.write("t", "(NP (NN ice))\n" * 12)
    parameters = install.write("p", "MAX_ERROR 11\nCUTOFF_LEN 7\n")
    assert install.run("evalb", gold, test, status=1).stdout.count("\n") == 3 + 11
    assert "len<=7" in install.run("evalb", "-c5", "-e0", "-p", parameters, gold, test).stdout
    assert "len<=5" in install.run("evalb", "-p", parameters, "-c", "5", gold, test, "ignored").stdout
    assert install.run("evalb", "-x", gold, test).stdout == ""
    assert "Usage" in install.run("evalb", "-h", status=1).stderr
    assert "No such file" in install.run("evalb", gold, "missing", status=1).stderr


@pytest.mark.parametrize("command", ["evalb", "parseval"])
def test_the_commands_do_not_import_the_web_stack(install, command):
    tree = install.write("g", TEA)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "firststrike", command, tree, tree],
        capture_output=True,
        text=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "100.00" in done.stdout
    assert imported & {"fastapi", "sqlalchemy", "polars", "pydantic", "jinja2"} == set()
