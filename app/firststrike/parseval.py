"""Scores parse trees against gold trees. This module is public: see docs/slots-and-trees.md.

result = score("gold.mrg", "parsed.mrg")
result.measures["labeled_f"].value
"""

import math
import os
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from firststrike.analysis.measures.of_trees import LENGTH_BINS, Difference, Estimate, Formulas
from firststrike.errors import Refusal
from firststrike.importing.sources.opening import rereadable
from firststrike.importing.tools.treebank import Entry, Treebank, pair
from firststrike.trees.brackets import BadTree, TreeReader
from firststrike.trees.rules import COLLINS, Rules
from firststrike.trees.sentences import Counts, has_dummy_root, labels, score_sentence

__all__ = ["Difference", "Estimate", "LabelScore", "Result", "score"]

# A file or folder; or an item a sentence, each a tree, ranked trees, or None for a failed parse.
Trees = str | os.PathLike[str] | Iterable[str | Sequence[str] | None]
_PROBLEMS_KEPT = 1000


@dataclass(frozen=True)
class LabelScore:
    """One label's brackets, over the sentences that were parsed."""

    matched: int
    gold: int
    test: int
    precision: float | None
    recall: float | None
    f: float


@dataclass
class Result:
    """What `score` found. docs/slots-and-trees.md describes each part."""

    sentences: int = 0
    failed: int = 0
    measures: dict[str, Estimate] = field(default_factory=dict)
    by_label: dict[str, LabelScore] = field(default_factory=dict)
    by_length: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    against: dict[str, Difference] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def score(
    gold: Trees,
    test: Trees,
    *,
    against: Trees | None = None,
    n_best: bool = False,
    beta: float = 1,
    parameters: str | os.PathLike[str] | None = None,
    delete: Iterable[str] = (),
    by_label: bool = False,
    by_length: bool = False,
    on_problem: Callable[[str], None] = lambda _: None,
) -> Result:
    """Raises ValueError if the input can't be scored at all. A bad tree is only a problem in the result."""
    if not 0 < beta < math.inf:
        raise ValueError(f"beta must be above 0, not {beta}.")
    result = Result()
    rules = (
        Rules().with_file(Path(parameters).read_bytes(), result.warnings.append) if parameters else COLLINS
    )
    rules = replace(rules, deleted=rules.deleted | {label.encode() for label in delete})
    reader, rooted, are_ranked = TreeReader(rules, strict=False), 0, n_best
    # Each sentence's `Counts` for each parser, end to end.
    counts = array("i")
    # The labels of the matched, missing and extra brackets.
    brackets = [Counter[bytes]() for _ in range(3)]

    def note(problem: str) -> None:
        on_problem(problem)
        if len(result.problems) < _PROBLEMS_KEPT:
            result.problems.append(problem)

    for pairs in _paired(gold, [test] if against is None else [test, against], n_best):
        try:
            scored = [score_sentence(reader, right.trees[0], given.trees, beta) for right, given in pairs]
        except BadTree as error:
            note(f"{pairs[0][0].place}: the gold tree is left out: {error}.")
            continue
        for (_, given), side in zip(pairs, scored, strict=True):
            counts.extend(side.counts)
            are_ranked |= len(given.trees) > 1
            if side.failure:
                note(f"{given.place}: counted as a failed parse: {side.failure}.")
        sentence = scored[0]
        result.sentences += 1
        result.failed += sentence.test is None
        rooted += has_dummy_root(sentence.gold)
        if by_label and sentence.test:
            for counter, names in zip(brackets, labels(sentence, reader), strict=True):
                counter.update(names)
    if not result.sentences:
        raise ValueError(f"No gold tree could be read. {result.problems[0]}")
    formulas = Formulas(beta, n_best=are_ranked)
    table, *other = np.reshape(counts, (result.sentences, -1, len(Counts._fields))).swapaxes(0, 1)
    result.measures = formulas.estimates(table)
    result.against = formulas.differences(table, *other) if other else {}
    result.by_label = _label_scores(brackets, beta)
    if by_length:
        bins = np.searchsorted(LENGTH_BINS, table[:, Counts._fields.index("length")])
        result.by_length = {_length_name(n): formulas.estimates(table[bins == n]) for n in np.unique(bins)}
    if rooted:
        result.warnings.append(
            f"{rooted:,} gold trees have a ROOT or unlabeled root. It counts as a bracket, as in EVALB, and "
            "inflates the score. To leave it out, delete that label: --delete ROOT, or --delete ''."
        )
    return result


class _Given(Treebank):
    """Trees in memory, where it is plain which sentence is which."""

    def __init__(self, items: Iterable[str | Sequence[str] | None], name: str) -> None:
        ranked = ([item or ""] if item is None or isinstance(item, str) else item or [""] for item in items)
        self._entries = [
            Entry(name, n, [tree.encode() for tree in trees]) for n, trees in enumerate(ranked, 1)
        ]
        self.name, self.sentences = name, len(self._entries)

    def entries(self, *, blanks: bool) -> Iterator[Entry]:
        return iter(self._entries)


def _treebank(trees: Trees, name: str, n_best: bool, stack: ExitStack) -> Treebank:
    if not isinstance(trees, str | os.PathLike):
        return _Given(trees, name)
    return Treebank(rereadable(Path(trees), stack), n_best=n_best, name=str(trees))


def _paired(gold: Trees, tests: list[Trees], n_best: bool) -> Iterator[tuple[tuple[Entry, Entry], ...]]:
    """Each sentence's gold tree, beside what each parser made of it."""
    try:
        with ExitStack() as stack:
            golds = _treebank(gold, "gold", False, stack)
            yield from zip(
                *(pair(golds, _treebank(test, "test", n_best, stack)) for test in tests), strict=True
            )
    except Refusal as refusal:
        raise ValueError(refusal.message) from None


def _label_scores(brackets: list[Counter[bytes]], beta: float) -> dict[str, LabelScore]:
    (matched, missing, extra), weight, scores = brackets, beta**2, {}
    for label, _ in (matched + missing + extra).most_common():
        hits = matched[label]
        gold, test = hits + missing[label], hits + extra[label]
        precision, recall = hits / test if test else None, hits / gold if gold else None
        f = (1 + weight) * hits / (weight * gold + test) if hits else 0.0
        scores[label.decode(errors="replace")] = LabelScore(hits, gold, test, precision, recall, f)
    return scores


def _length_name(place: int) -> str:
    low = LENGTH_BINS[place - 1] + 1 if place else 1
    return f"{low}-{LENGTH_BINS[place]}" if place < len(LENGTH_BINS) else f"{low}+"
