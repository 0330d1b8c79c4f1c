"""Which file has the gold trees is never guessed."""

import pytest

import firststrike
from firststrike.errors import BadInput


@pytest.fixture
def conditions(tmp_path, monkeypatch):
    def of(*names, **options):
        for name in names:
            (tmp_path / name).write_text("(S (N tea) (V cools))\n")
        return firststrike.analyze(list(names), **options).interactions["condition"].to_list()

    monkeypatch.chdir(tmp_path)
    return of


@pytest.mark.parametrize("gold", ["gold", "GOLD.txt", "dev.gld", "dev.gold"])
def test_a_plain_name_marks_the_gold_trees(conditions, gold):
    assert conditions("parser_goldpos.out", gold) == ["parser_goldpos"]


@pytest.mark.parametrize("parses", ["parser_goldpos.out", "parser_gold.out", "gold_tags.out", "parser.out"])
def test_otherwise_it_asks(conditions, parses):
    with pytest.raises(BadInput, match=r"gold='dev\.mrg'"):
        conditions(parses, "dev.mrg")


def test_the_file_that_is_named_as_gold_is_no_parser_too(conditions):
    assert conditions("parser.out", "dev.mrg", gold="dev.mrg") == ["parser"]
