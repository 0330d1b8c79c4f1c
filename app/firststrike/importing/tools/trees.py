"""Reads a parser's trees beside the gold ones: an interaction for each sentence."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from firststrike.errors import BadInput
from firststrike.importing.advice import Answer, Question
from firststrike.importing.options import Options
from firststrike.importing.reader import Reader, Reading, Sent
from firststrike.importing.sources.opening import Source
from firststrike.importing.tools.treebank import Entry, Treebank, pair, sentence_words
from firststrike.log.derived.tree_columns import study_reader
from firststrike.trees.brackets import BadTree, TreeReader
from firststrike.trees.sentences import score_sentence

_TREE_START = re.compile(r"\(\s*[^\s(),;]*\s*(\(|$)")
# Gold elsewhere in a name often marks a parser that was given the gold tags.
_GOLD_NAME = re.compile(r"(gold(\.\w+)?|.*\.go?ld)(\.gz)?", re.I)
_BAD_TREES_NAMED = 5


def _recognizes(source: Source) -> bool:
    return source.path.is_dir() or bool(source.first_lines and _TREE_START.match(source.first_lines[0]))


def _gold_among(sources: Sequence[Source]) -> Source:
    """The one whose name plainly says so. Raises `Question` if there is no such one."""
    if len(sources) == 1:
        message = "holds trees. Give the gold trees and a parser's together."
        if sources[0].path.is_dir():
            message = "is a folder. Name its files or, if they are trees, add the gold ones."
        raise BadInput("bad_trees", f"{sources[0].name} {message}")
    named = [source for source in sources if _GOLD_NAME.fullmatch(PurePath(source.name).name)]
    if len(named) != 1:
        answers = (Answer(f"it is {source.name}", "gold", source.name) for source in named or sources)
        raise Question("ambiguous_gold", "The names don't show which file has the gold trees.", *answers)
    return named[0]


def _read(source: Source, alike: Sequence[Source], options: Options) -> Reading | None:
    gold = options.gold or _gold_among(alike)
    if source.path == gold.path and len(alike) > 1:
        return None
    gold_trees = Treebank(gold.path, name=gold.name, encoding=options.encoding)
    parses = Treebank(source.path, n_best=options.n_best, name=source.name, encoding=options.encoding)
    reading = Reading(
        name=source.name,
        description=f"a parser's trees, against the gold ones in {gold.name}",
        events=lambda: _events(gold_trees, parses, source.stem, reading),
        unit="sentence",
        size=gold_trees.sentences,
    )
    return reading


def _events(gold: Treebank, parses: Treebank, condition: str, reading: Reading) -> Iterator[Sent]:
    reader, bad = study_reader(), 0
    for expected, parsed in pair(gold, parses):
        # A parse without words is how a parser says that it failed.
        trees = parsed.trees if any(map(sentence_words, parsed.trees)) else ()
        event = {
            "condition": condition,
            "text": b" ".join(sentence_words(expected.trees[0])).decode(),
            "oracle_tree": _one_line(expected.trees[0]),
            "candidates": [{"id": f"parse-{n}", "tree": _one_line(tree)} for n, tree in enumerate(trees, 1)],
        }
        if fault := _fault(reader, expected, parsed._replace(trees=trees[:1])):
            bad += 1
            if bad <= _BAD_TREES_NAMED:
                reading.warn(fault)
        yield Sent(expected.place, event)
    if bad > _BAD_TREES_NAMED:
        reading.warn(f"{bad - _BAD_TREES_NAMED:,} more trees can't be scored.")


def _fault(reader: TreeReader, expected: Entry, parsed: Entry) -> str | None:
    try:
        failure = score_sentence(reader, expected.trees[0], parsed.trees).failure
    except BadTree as error:
        return f"{expected.place}: the gold tree can't be read, so its sentence is not scored: {error}."
    return f"{parsed.place}: this counts as a failed parse: {failure}." if parsed.trees and failure else None


def _one_line(tree: bytes) -> str:
    return b" ".join(tree.split()).decode()


READER = Reader(_recognizes, _read)
