"""Lays out a scored tree for drawing: words along the bottom, and each bracket above what it covers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from firststrike.log.derived.tree_columns import score_event, study_reader
from firststrike.trees import matching
from firststrike.trees.brackets import BadTree, Tree
from firststrike.trees.sentences import Counts

_CHARACTER, _PADDING, _LEVEL = 6.8, 12, 36


class Node(NamedTuple):
    """A word, whose mark is its tag; or a bracket, whose mark says how it was scored."""

    x: float
    level: int
    label: str
    mark: str


@dataclass
class TreeLayout:
    """One tree, laid out in pixels."""

    words: list[Node]
    brackets: list[Node]
    edges: list[tuple[Node, Node]]
    width: float
    levels: int

    def y(self, node: Node) -> int:
        """From the top."""
        return 16 + (self.levels - node.level) * _LEVEL

    @property
    def height(self) -> int:
        """With room for the tags."""
        return 42 + self.levels * _LEVEL


@dataclass
class TreePair:
    """A gold tree beside the parser's. `failure` says why either is missing."""

    gold: TreeLayout | None = None
    test: TreeLayout | None = None
    counts: Counts | None = None
    failure: str | None = None


def tree_pair(event: dict[str, Any]) -> TreePair | None:
    """None if the stored event has no trees to compare."""
    if "oracle_tree" not in event or "candidates" not in event:
        return None
    reader = study_reader()
    try:
        sentence = score_event(reader, event)
    except BadTree as error:
        return TreePair(failure=str(error))
    gold, test = sentence.gold, sentence.test
    brackets = test.brackets if test else []
    matched, claimed = matching.pair_up(gold.brackets, brackets, reader.rules)
    unmatched = dict.fromkeys(brackets, "extra") | dict.fromkeys(
        matching.crossing(gold.brackets, brackets), "crossing"
    )
    marks = ["matched" if hit else unmatched[bracket] for bracket, hit in zip(brackets, claimed, strict=True)]
    return TreePair(
        gold=_draw(gold, ["matched" if hit else "missing" for hit in matched]),
        test=_draw(test, marks) if test else None,
        counts=sentence.counts,
        failure=sentence.failure,
    )


def _draw(tree: Tree, marks: list[str]) -> TreeLayout:
    words, width = [], 12.0
    narrowest = max([5, *(len(label[:12]) for _, _, label in tree.brackets)])
    for word, tag in tree.leaves:
        text = word.decode(errors="replace")[:30]
        room = max(len(text), len(tag[:12]), narrowest) * _CHARACTER + _PADDING
        words.append(Node(round(width + room / 2, 1), 0, text, tag.decode(errors="replace")[:12]))
        width += room
    # Brackets come in order of closing, so a bracket's children are the last nodes still without a parent.
    waiting: list[tuple[int, Node]] = []
    brackets, edges, placed = [], [], 0
    for (start, end, label), mark in zip(tree.brackets, marks, strict=True):
        waiting += [(place, words[place]) for place in range(placed, end)]
        placed, children = max(placed, end), []
        while waiting and waiting[-1][0] >= start:
            children.append(waiting.pop()[1])
        level = 1 + max(child.level for child in children)
        node = Node(
            round((children[0].x + children[-1].x) / 2, 1), level, label.decode(errors="replace")[:12], mark
        )
        brackets.append(node)
        edges += [(node, child) for child in children]
        waiting.append((start, node))
    return TreeLayout(
        words, brackets, edges, round(width + 12), max((node.level for node in brackets), default=0)
    )
