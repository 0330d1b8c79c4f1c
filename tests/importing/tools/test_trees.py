"""Which file has the gold trees is never guessed."""

import pytest

from firststrike.importing.advice import Question
from firststrike.importing.catalog import Files
from firststrike.importing.options import Options
from firststrike.importing.sources.opening import Source


@pytest.fixture
def conditions(tmp_path):
    def of(*names, gold=None):
        sources = {name: Source(tmp_path / name, name) for name in names}
        for source in sources.values():
            source.path.write_text("(S (N tea) (V cools))\n")
        readings = Files([*sources.values()], Options(gold=sources.get(gold)))
        return [sent.event["condition"] for reading in readings for sent in reading.events()]

    return of


@pytest.mark.parametrize("gold", ["gold", "GOLD.txt", "dev.gld", "dev.gold"])
def test_a_plain_name_marks_the_gold_trees(conditions, gold):
    assert conditions("parser_goldpos.out", gold) == ["parser_goldpos"]


@pytest.mark.parametrize("parses", ["parser_goldpos.out", "parser_gold.out", "gold_tags.out", "parser.out"])
def test_otherwise_it_asks(conditions, parses):
    with pytest.raises(Question, match=r"--gold dev\.mrg"):
        conditions(parses, "dev.mrg")


def test_the_file_that_is_named_as_gold_is_no_parser_too(conditions):
    assert conditions("parser.out", "dev.mrg", gold="dev.mrg") == ["parser"]
