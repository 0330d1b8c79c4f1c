"""A gold and a test file of trees, as events."""

from collections.abc import Iterator
from typing import Any

from firststrike.formats.tree_files import Treebank, pair, sentence_words


def _one_line(tree: bytes) -> str:
    return b" ".join(tree.split()).decode()


def tree_events(gold: Treebank, test: Treebank, condition: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each event with its place in the gold file. A parse without words is no candidate."""
    for expected, found in pair(gold, test):
        candidates = [
            {"id": f"parse-{rank}", "tree": _one_line(tree)} for rank, tree in enumerate(found.trees, 1)
        ]
        event = {
            "condition": condition,
            "text": b" ".join(sentence_words(expected.trees[0])).decode(),
            "oracle_tree": _one_line(expected.trees[0]),
            "candidates": candidates if any(map(sentence_words, found.trees)) else [],
        }
        yield expected.place, event
