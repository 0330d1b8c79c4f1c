"""Reads one tree in Penn bracket form into words and brackets.

The text is split at each "(". Every piece is then either a phrase's label or a tagged word, and the closing
parentheses after it. Pieces repeat, so each is decoded once, and that is what makes this fast.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from firststrike.trees.rules import Rules

Leaf = tuple[bytes, bytes]  # The word, then its tag.
Bracket = tuple[int, int, bytes]  # From word `start` up to word `end`, and the label.
Step = tuple[int, Any, int]  # The kind, a label or a leaf, and how many brackets close after it.
OPEN, KEPT, DROPPED = range(3)
NEVER_CLOSED = -1
MAX_DEPTH = 2000
_PIECES_REMEMBERED = 100_000
_STRICT_HEAD = re.compile(rb"(\S*)(?:\s+(\S*))?")


class BadTree(ValueError):
    """The text can't be read as a tree; the message says why."""


class Tree(NamedTuple):
    """`brackets` are in order of closing. `surplus` is how many more "(" there were than ")"."""

    leaves: list[Leaf]
    dropped: list[Leaf]
    brackets: list[Bracket]
    surplus: int


class TreeReader(dict[bytes, Step]):
    """A strict reader takes exactly what EVALB does; the other also takes spaces inside parentheses."""

    def __init__(self, rules: Rules, *, strict: bool) -> None:
        self.rules, self.strict = rules, strict

    def __missing__(self, piece: bytes) -> Step:
        if len(self) >= _PIECES_REMEMBERED:
            self.clear()
        step = self[piece] = self._decode(piece)
        return step

    def _decode(self, piece: bytes) -> Step:
        head, closed, tail = piece.partition(b")")
        if stray := tail.replace(b")", b" ").strip():
            raise BadTree(f"the text {show(stray)} stands outside a tagged word")
        closes, parts = piece.count(b")"), head.split()
        if len(parts) > (2 if closed else 1):
            raise BadTree(f"{show(b'(' + head.strip() + closed)} is neither (TAG word) nor a phrase")
        if self.strict:
            parsed = _STRICT_HEAD.fullmatch(head)
            if parsed is None or (parsed[2] and not closed):
                raise BadTree(f"{show(b'(' + head + closed)} has a stray space")
            tag, word = parsed.groups()
        else:
            tag = parts[0] if parts else b""
            word = parts[1] if len(parts) == 2 else None
            if len(parts) == 1 and head[-1:].isspace():
                word = b""
        if closed and word is not None:
            return DROPPED if tag in self.rules.deleted else KEPT, (word, tag), closes - 1
        return OPEN, self.rules.bracket_label(tag), closes

    def steps(self, text: bytes) -> Iterable[Step]:
        """The text as openings and words, in order."""
        before, *pieces = text.split(b"(")
        steps = map(self.__getitem__, pieces)
        if before and not before.isspace():
            if stray := before.replace(b")", b" ").strip():
                raise BadTree(f"the text {show(stray)} stands outside the parentheses")
            return [(OPEN, None, before.count(b")") + 1), *steps]
        return steps

    def read(self, text: bytes) -> Tree:
        """Raises `BadTree` for stray text, but takes an unbalanced tree, as EVALB does."""
        return build(self.steps(text))

    def read_whole(self, text: bytes) -> Tree:
        """Also refuses a tree that is unbalanced or too deep."""
        tree = self.read(text)
        if tree.surplus:
            excess = "( than )" if tree.surplus > 0 else ") than ("
            raise BadTree(f"it has {abs(tree.surplus)} more {excess}")
        if len(text) > 2 * MAX_DEPTH and _depth(self.steps(text)) > MAX_DEPTH:
            raise BadTree(f"it is nested more than {MAX_DEPTH:,} levels deep")
        return tree

    def read_keeping(self, text: bytes, kept: Sequence[bool]) -> Tree:
        """As `read`, with `kept` deciding for each word in turn whether it stays."""
        decisions = iter(kept)
        steps = []
        for kind, value, closes in self.steps(text):
            if kind != OPEN:
                kind = KEPT if next(decisions) else DROPPED
            steps.append((kind, value, closes))
        return build(steps)

    def all_leaves(self, text: bytes) -> tuple[list[Leaf], list[bool]]:
        """Every word, and whether the rules keep it."""
        words = [(leaf, kind == KEPT) for kind, leaf, _ in self.steps(text) if kind != OPEN]
        return [leaf for leaf, _ in words], [kept for _, kept in words]


def build(steps: Iterable[Step]) -> Tree:
    """The tree that the steps describe."""
    leaves: list[Leaf] = []
    dropped: list[Leaf] = []
    brackets: list[Bracket] = []
    stack: list[tuple[int, bytes | None]] = []
    count = overclosed = 0
    for kind, value, closes in steps:
        if kind == 1:  # KEPT; a literal is quicker in the hottest loop.
            leaves.append(value)
            count += 1
        elif kind:
            dropped.append(value)
        else:
            stack.append((count, value))
        while closes:
            closes -= 1
            if not stack:
                overclosed += 1
                continue
            start, label = stack.pop()
            if start < count and label is not None:
                brackets.append((start, count, label))
    if stack:
        brackets += [(start, NEVER_CLOSED, label) for start, label in reversed(stack) if label is not None]
    return Tree(leaves, dropped, brackets, -overclosed or len(stack))


def length(tree: Tree, rules: Rules) -> int:
    """Punctuation counts, although it is dropped; traces don't."""
    candidates = tree.dropped if rules.uncounted <= rules.deleted else tree.dropped + tree.leaves
    return len(tree.leaves) + len(tree.dropped) - len([1 for _, tag in candidates if tag in rules.uncounted])


def _depth(steps: Iterable[Step]) -> int:
    changes = (change for kind, _, closes in steps for change in (kind == OPEN, -closes))
    return max(accumulate(changes, initial=0))


def show(text: bytes) -> str:
    """The start of some bytes, for a message."""
    start = text[:40].decode(errors="replace")
    return repr(f"{start}…" if len(text) > 40 else start)
