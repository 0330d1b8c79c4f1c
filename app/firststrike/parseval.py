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
from firststrike.trees.sentences import Counts, Sentence, has_dummy_root, labels, score_sentence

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
    scorer = _Scorer(TreeReader(rules, strict=False), beta, result, on_problem, by_label=by_label)
    try:
        with ExitStack() as stack:
            golds = _treebank(gold, "gold", False, stack)
            tests = [
                _treebank(trees, "test", n_best, stack) for trees in (test, against) if trees is not None
            ]
            for pairs in zip(*(pair(golds, other) for other in tests), strict=True):
                scorer.add(pairs)
    except Refusal as refusal:
        raise ValueError(refusal.message) from None
    if not result.sentences:
        raise ValueError(f"No gold tree could be read. {result.problems[0]}")
    formulas = Formulas(beta, n_best=n_best or scorer.saw_ranked)
    table, *other = np.reshape(scorer.counts, (result.sentences, len(tests), -1)).swapaxes(0, 1)
    result.measures = formulas.estimates(table)
    result.against = formulas.differences(table, *other) if other else {}
    result.by_label = scorer.label_scores()
    if by_length:
        bins = np.searchsorted(LENGTH_BINS, table[:, Counts._fields.index("length")])
        result.by_length = {_length_name(n): formulas.estimates(table[bins == n]) for n in np.unique(bins)}
    if scorer.rooted:
        result.warnings.append(
            f"{scorer.rooted:,} gold trees have a ROOT or unlabeled root. It counts as a bracket, as in EVALB, and "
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


@dataclass
class _Scorer:
    reader: TreeReader
    beta: float
    result: Result
    on_problem: Callable[[str], None]
    by_label: bool
    saw_ranked: bool = False
    rooted: int = 0
    # Each sentence's `Counts` for each parser, end to end.
    counts: "array[int]" = field(default_factory=lambda: array("i"))
    # The labels of the matched, missing and extra brackets.
    brackets: list[Counter[bytes]] = field(default_factory=lambda: [Counter(), Counter(), Counter()])

    def add(self, pairs: Sequence[tuple[Entry, Entry]]) -> None:
        """One sentence's gold tree, beside what each parser made of it."""
        try:
            scored = [self._score(gold, test) for gold, test in pairs]
        except BadTree as error:
            self._problem(f"{pairs[0][0].place}: the gold tree is left out: {error}.")
            return
        for side in scored:
            self.counts.extend(side.counts)
        sentence = scored[0]
        self.result.sentences += 1
        self.result.failed += sentence.test is None
        self.rooted += has_dummy_root(sentence.gold)
        if self.by_label and sentence.test:
            for counter, names in zip(self.brackets, labels(sentence, self.reader), strict=True):
                counter.update(names)

    def _score(self, gold: Entry, test: Entry) -> Sentence:
        sentence = score_sentence(self.reader, gold.trees[0], test.trees, self.beta)
        self.saw_ranked |= len(test.trees) > 1
        if sentence.failure:
            self._problem(f"{test.place}: counted as a failed parse: {sentence.failure}.")
        return sentence

    def label_scores(self) -> dict[str, LabelScore]:
        (matched, missing, extra), weight, scores = self.brackets, self.beta**2, {}
        for label, _ in (matched + missing + extra).most_common():
            hits = matched[label]
            gold, test = hits + missing[label], hits + extra[label]
            precision, recall = hits / test if test else None, hits / gold if gold else None
            f = (1 + weight) * hits / (weight * gold + test) if hits else 0.0
            scores[label.decode(errors="replace")] = LabelScore(hits, gold, test, precision, recall, f)
        return scores

    def _problem(self, message: str) -> None:
        self.on_problem(message)
        if len(self.result.problems) < _PROBLEMS_KEPT:
            self.result.problems.append(message)


def _length_name(place: int) -> str:
    low = LENGTH_BINS[place - 1] + 1 if place else 1
    return f"{low}-{LENGTH_BINS[place]}" if place < len(LENGTH_BINS) else f"{low}+"
