"""Expected values are worked by hand unless a test names its source."""

import json
import re
from pathlib import Path

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from firststrike.parseval import score
from firststrike.trees.brackets import BadTree, TreeReader
from firststrike.trees.rules import Rules
from tests.support.logs import said, values_of
from tests.support.servers import read_csv

TEA, ICE = "(NP (NN tea))", "(NP (NN ice))"
L645_GOLD = "(S (A (W a) (W b)) (B (C (W c) (W d)) (D (W e) (E (W f) (F (W g) (W h))))))"
L645_TEST = "(S (A (W a) (W b)) (G (H (I (W c) (W d) (W e)) (W f)) (F (W g) (W h))))".replace("(G", "(X")


def counts(result):
    precision, recall = result.measures["labeled_precision"], result.measures["labeled_recall"]
    return precision.numerator, recall.denominator, precision.denominator


def test_the_l645_slides_three_of_six_parsed_and_seven_gold():
    result = score([L645_GOLD], [L645_TEST])
    study = values_of([said(oracle_tree=L645_GOLD, candidates=[{"id": "a", "tree": L645_TEST}])])
    for key, expected in {"labeled_precision": 1 / 2, "labeled_recall": 3 / 7, "labeled_f": 6 / 13}.items():
        assert result.measures[key].value == study[key] == approx(expected)
    assert result.measures["bracket_recall"].value == study["bracket_recall"] == approx(4 / 7)
    assert result.measures["average_crossing"].value == 2
    assert score([L645_GOLD], [L645_TEST], beta=2).measures["labeled_f"].value == approx(15 / 34)


@pytest.mark.parametrize("test", ["(NP (NN tea) (HYPH -) (NN time))", "( NP ( NN tea ) ( NN time ) )"])
def test_punctuation_is_dropped_by_the_gold_tag_or_may_be_absent(test):
    assert counts(score(["(NP (NN tea) (-NONE- *) (: -) (NN time))"], [test])) == (1, 1, 1)


def test_a_dummy_root_counts_and_draws_a_warning():
    gold, test = [f"(ROOT {TEA})"], ["(ROOT (VP (NN tea)))"]
    assert counts(score(gold, test)) == (1, 2, 2)
    assert "inflates" in score(gold, test).warnings[0]
    assert (counts(score(gold, test, delete=["ROOT"])), score(gold, test, delete=["ROOT"]).warnings) == (
        (0, 1, 1),
        [],
    )


def test_f_is_pooled_not_averaged():
    result = score([TEA, "(A (B (C (N a))))"], [TEA, "(D (E (F (N a))))"], by_label=True)
    assert result.measures["labeled_f"].value == 0.25
    assert (result.by_label["NP"].f, result.by_label["A"].recall, result.by_label["A"].precision) == (
        1,
        0,
        None,
    )


def test_a_blank_line_is_a_failed_parse_that_is_counted(install):
    found = score(install.write("g", f"{TEA}\n{ICE}\n"), install.write("t", f"{TEA}\n\n")).measures
    assert [found[key].value for key in ("labeled_f", "coverage", "labeled_f_with_failures")] == approx(
        [1, 0.5, 2 / 3]
    )


def test_every_bad_tree_is_named_and_the_run_goes_on(install):
    gold = install.write("g", f"{TEA}\n" * 15 + "(NP (NN tea)\n" + f"{TEA}\n")
    deep = "(S " * 2001 + "(NN tea)" + ")" * 2001
    test = install.write("t", f"{ICE}\n" * 12 + f"(NP (NN tea)\nFAILED\n{deep}\n{TEA}\n{TEA}\n")
    done = install.run("parseval", gold.name, test.name, "--format", "json")
    assert re.findall(r"^(\w, line \d+)", done.stderr, re.M) == [f"t, line {n}" for n in range(1, 16)] + [
        "g, line 16"
    ]
    assert all(
        cause in done.stderr for cause in ("word 1 is 'ice'", "1 more ( than )", "'FAILED'", "2,000 levels")
    )
    assert (json.loads(done.stdout)["sentences"], json.loads(done.stdout)["failed"]) == (16, 15)


def test_unequal_files_say_where_they_part(install):
    trees = [f"(NP (NN w{n}))\n" for n in range(9)]
    gold, test = install.write("g", "".join(trees)), install.write("t", "".join(trees[:3] + trees[4:]))
    assert (
        "part at sentence 4: g, line 4 against t, line 4"
        in install.run("parseval", "g", "t", status=1).stderr
    )
    test.write_text("".join(trees[:8]))
    with pytest.raises(ValueError, match="line 9 has no partner"):
        score(gold, test)


def test_ranked_parses(install):
    gold = install.write("g", f"(S {TEA})\n{ICE}\n{ICE}\n")
    ranked = install.write("t", f"2 s1\n-1.5\n{TEA}\n-2.5 (S {TEA})\n\n(VP (NN ice))\n(X {ICE})\n\n()\n")
    found = score(gold, ranked, n_best=True).measures
    # The best parses match 2/2/2, 1/1/2 and 0/1/0.
    assert [found[key].value for key in ("exact_match", "n_best_accuracy", "oracle_f")] == approx(
        [0, 1 / 3, 6 / 8]
    )


def test_the_paired_test_of_exact_match_is_scipys():
    first, second = [1, 1, 1, 0, 1, 1, 0, 1, 1, 1], [1, 0, 0, 0, 1, 0, 1, 0, 1, 0]
    parses = ([TEA if right else "(VP (NN tea))" for right in side] for side in (first, second))
    found = score([TEA] * 10, next(parses), against=next(parses)).against["exact_match"]
    expected = stats.ttest_rel(first, second)
    assert (found.p, found.low, found.high) == approx((expected.pvalue, *expected.confidence_interval()))


def test_the_summary_agrees_with_evalbs_on_real_trees(install, data):
    files = (data / "trees" / "open.gld", data / "trees" / "open.tst")
    rows = read_csv(
        install.run(
            "parseval", *files, "--format", "csv", "--by", "label", "--by", "length", text=False
        ).stdout
    )
    found = {row["metric"]: 100 * float(row["value"]) for row in rows if row["by"] == "all"}
    summary = (data / "trees" / "open.collins.rsl").read_text()
    for key, name in {
        "labeled_f": "FMeasure",
        "exact_match": "Complete match",
        "no_crossing": "No crossing",
    }.items():
        assert f"{found[key]:.2f}" == re.search(rf"{name} += +(\S+)", summary)[1]


def test_the_original_multi_line_files_read_as_nltk_reads_them(data):
    folder = data / "trees" / "original"
    trees = [
        tree
        for file in sorted(folder.iterdir())
        for tree in nltk.Tree.fromstring(f"(ALL {file.read_text()})")
    ]
    result = score(folder, [tree.pformat(margin=10**6) for tree in trees])
    assert (result.sentences, result.measures["exact_match"].value, result.problems) == (len(trees), 1, [])


def test_the_documented_example_runs():
    example = re.search(
        r"```python\n(from firststrike.parseval.*?)```",
        (Path(__file__).parents[2] / "docs" / "slots-and-trees.md").read_text(),
        re.S,
    )[1]
    assert "assert" in example
    exec(example)


_WORDS = st.builds(
    lambda tag, word: nltk.Tree(tag, [word]), st.sampled_from("NV"), st.text("aé水#-", min_size=1, max_size=3)
)


def _phrases(inner):
    return st.builds(nltk.Tree, st.sampled_from(["S", "NP", "VP"]), st.lists(inner, min_size=1, max_size=3))


_TREES = _phrases(st.recursive(_WORDS, _phrases, max_leaves=8))


@given(_TREES)
def test_the_reader_finds_nltks_words_and_phrases(tree):
    found = TreeReader(Rules(), strict=True).read_whole(tree.pformat(margin=20).encode())
    words = [word.decode() for word, _ in found.leaves]
    phrases = [(phrase.label(), phrase.leaves()) for phrase in tree.subtrees(lambda node: node.height() > 2)]
    assert words == tree.leaves()
    assert sorted((label.decode(), words[start:end]) for start, end, label in found.brackets) == sorted(
        phrases
    )


@given(
    trees=st.lists(_TREES, min_size=1, max_size=4),
    margin=st.sampled_from([15, 10**6]),
    gap=st.sampled_from(["\n", "\n\n", "\n# comment\n"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    indented=st.booleans(),
)
def test_files_are_read_however_they_are_saved(
    tmp_path_factory, trees, margin, gap, line_end, encoding, indented
):
    text = gap.join(tree.pformat(margin=margin) for tree in trees)
    path = tmp_path_factory.getbasetemp() / "saved.mrg"
    path.write_bytes(
        (text if indented else re.sub(r"\n +", "\n", text)).replace("\n", line_end).encode(encoding)
    )
    result = score(path, [tree.pformat() for tree in trees])
    assert (result.sentences, result.failed, result.measures["exact_match"].value) == (len(trees), 0, 1)


def test_a_word_like_a_comment_may_start_a_line_of_an_unindented_tree(tmp_path):
    path = tmp_path / "wrapped.mrg"
    path.write_text("(S\n(NP\n(N\n#a)))\n# a comment (\n(S (N b))\n")
    result = score(path, ["(S (NP (N #a)))", "(S (N b))"])
    assert (result.sentences, result.measures["exact_match"].value) == (2, 1)


@given(_TREES, st.data(), st.booleans())
def test_damage_gives_a_tree_or_a_named_fault_and_never_a_share_above_one(tree, data, strict):
    text = tree.pformat()
    at = data.draw(st.integers(0, len(text) - 1))
    damaged = text[:at] + data.draw(st.text("() x\0", max_size=2)) + text[at + data.draw(st.integers(0, 3)) :]
    try:
        TreeReader(Rules(), strict=strict).read_whole(damaged.encode())
        assert damaged.count("(") == damaged.count(")")
    except BadTree as error:
        assert str(error)
    found = score([text, TEA], [damaged, TEA]).measures
    assert all(0 <= found[key].value <= 1 for key in ("labeled_f", "bracket_f_with_failures", "coverage"))
