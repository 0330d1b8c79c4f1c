import pytest
from pytest import approx

from firststrike.parseval import score
from tests.support.logs import rows_of, said

TEA = "(NP (NN tea))"


def test_an_input_with_no_usable_parse_keeps_its_gold_brackets():
    parses = [
        [{"id": "a", "tree": TEA}],
        [],
        ["no-tree"],
        [{"id": "a", "tree": "(NP"}, {"id": "b", "tree": TEA}],
    ]
    events = [said(oracle_tree=TEA, candidates=candidates) for candidates in parses]
    rows = rows_of([*events, said(oracle_tree=TEA), said(oracle_tree="((", candidates=[])])
    keys = ("labeled_precision", "labeled_recall", "tree_accuracy", "tree_n_best_accuracy")
    assert [rows[key].value for key in keys] == [1, 0.25, 0.25, 0.5]
    assert "1 gold trees can't be read" in " ".join(map(str, rows["labeled_f"].notes))


@pytest.mark.slow
def test_a_file_pair_imports_to_the_commands_figures_and_is_drawn(server, data, tab):
    gold, test = data / "trees" / "open.gld", data / "trees" / "open.tst"
    server.install.run("import", "gum", "--gold", gold, test)
    study, expected = server.study("gum"), score(gold, test).measures["labeled_f_with_failures"]
    row = next(row for row in study.report(condition="open")["rows"] if row["metric"] == "labeled_f")
    assert row["value"] == approx(expected.value)
    # A study takes a sentence that comes twice as one cluster.
    assert (row["low"], row["high"]) == approx((expected.low, expected.high), abs=1e-4)
    page = tab.open(f"{study.url}/trees")
    assert page.locator(".plot").count() == 3
    tab.open(f"{study.url}/interactions?missing=PP").locator("td.text a").first.click()
    page.wait_for_selector(".tree")
    assert "PP" in " ".join(page.locator(".tree :is(.missing, .extra, .crossing) text").all_text_contents())


def test_each_kind_of_bracket_is_marked(study):
    parse = "(S (N a) (<b> (N b) (X (N c))))"
    study.post(said(oracle_tree="(S (A (N a) (N b)) (N c))", candidates=[{"id": "p", "tree": parse}]))
    page = study.html("negotiations/1")
    assert all(text in page for text in (">− A<", ">+ X<", ">× &lt;b&gt;<", ">S<"))
