"""Lays out a scored tree for drawing: words along the bottom, and each bracket above what it covers."""

from dataclasses import dataclass
from typing import NamedTuple

from firststrike.evaluation.parseval import matching
from firststrike.evaluation.parseval.rules import Rules
from firststrike.evaluation.parseval.sentences import Sentence
from firststrike.evaluation.parseval.trees import Tree

_CHARACTER, _PADDING, _LEVEL = 6.8, 12, 36


class Node(NamedTuple):
    x: float
    level: int
    label: str
    mark: str


@dataclass
class Drawing:
    words: list[Node]
    brackets: list[Node]
    edges: list[tuple[Node, Node]]
    width: float
    levels: int

    def y(self, node: Node) -> int:
        return 16 + (self.levels - node.level) * _LEVEL

    @property
    def height(self) -> int:
        return 42 + self.levels * _LEVEL


def draw_pair(sentence: Sentence, rules: Rules) -> tuple[Drawing, Drawing | None]:
    gold, test = sentence.gold, sentence.test
    tests = test.brackets if test else []
    found, claimed = matching.pair_up(gold.brackets, tests, rules)
    crossing = set(matching.crossing(gold.brackets, tests))
    marks = [
        "matched" if hit else "crossing" if b in crossing else "extra"
        for b, hit in zip(tests, claimed, strict=True)
    ]
    return _draw(gold, ["matched" if hit else "missing" for hit in found]), _draw(
        test, marks
    ) if test else None


def _draw(tree: Tree, marks: list[str]) -> Drawing:
    words, width = [], 12.0
    for word, tag in tree.leaves:
        text = word.decode(errors="replace")[:30]
        room = max(len(text), len(tag[:12]), 5) * _CHARACTER + _PADDING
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
    return Drawing(
        words, brackets, edges, round(width + 12), max((node.level for node in brackets), default=0)
    )
