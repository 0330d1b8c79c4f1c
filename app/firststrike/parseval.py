"""Scores parse trees against gold trees. This module is public: see docs/slots-and-trees.md.

result = score("gold.mrg", "parsed.mrg")
result.measures["labeled_f"].value
"""

import math
import os
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from firststrike.errors import Refusal
from firststrike.evaluation.parseval.formulas import LENGTH_BINS, f_score, precision, recall
from firststrike.evaluation.parseval.rules import COLLINS, Rules
from firststrike.evaluation.parseval.sentences import Sentence, has_dummy_root, labels, score_sentence
from firststrike.evaluation.parseval.tally import Difference, Estimate, Tally
from firststrike.evaluation.parseval.trees import BadTree, TreeReader
from firststrike.formats.readers.sources import rereadable
from firststrike.formats.readers.treebank import Entry, Treebank, pair

__all__ = ["Difference", "Estimate", "LabelScore", "Result", "score"]

# A file or folder; or an item a sentence, each a tree, ranked trees, or None for a failed parse.
Trees = str | os.PathLike[str] | Iterable[str | Sequence[str] | None]
_PROBLEMS_KEPT = 1000
_N_BEST_ONLY = ("n_best_accuracy", "oracle_f")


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
    scorer = _Scorer(TreeReader(rules, strict=False), beta, result, on_problem)
    try:
        with ExitStack() as stack:
            golds = _treebank(gold, "gold", False, stack)
            tests = [
                _treebank(trees, "test", n_best, stack) for trees in (test, against) if trees is not None
            ]
            scorer.run(zip(*(pair(golds, other) for other in tests), strict=True), by_label, by_length)
    except Refusal as refusal:
        raise ValueError(refusal.message) from None
    if not result.sentences:
        raise ValueError(f"No gold tree could be read. {result.problems[0]}")
    if not scorer.saw_ranked and not n_best:
        for key in _N_BEST_ONLY:
            result.against.pop(key, None)
            for measures in (result.measures, *result.by_length.values()):
                del measures[key]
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
    saw_ranked: bool = False

    def run(self, rows: Iterable[tuple[tuple[Entry, Entry], ...]], by_label: bool, by_length: bool) -> None:
        result, tally, paired, rooted = self.result, Tally(self.beta), False, 0
        lengths: defaultdict[int, Tally] = defaultdict(lambda: Tally(self.beta))
        matched, missing, extra = kinds = Counter[bytes](), Counter[bytes](), Counter[bytes]()
        for pairs in rows:
            try:
                scored = [self._score(gold, test) for gold, test in pairs]
            except BadTree as error:
                self._problem(f"{pairs[0][0].place}: the gold tree is left out: {error}.")
                continue
            sentence, paired = scored[0], len(scored) > 1
            tally.add(*[side.counts for side in scored])
            result.sentences += 1
            result.failed += sentence.test is None
            rooted += has_dummy_root(sentence.gold)
            if by_length:
                lengths[bisect_left(LENGTH_BINS, sentence.counts.length)].add(sentence.counts)
            if by_label and sentence.test:
                for counter, found in zip(kinds, labels(sentence, self.reader), strict=True):
                    counter.update(found)
        result.measures, result.against = tally.estimates(), tally.differences() if paired else {}
        result.by_length = {_length_name(place): lengths[place].estimates() for place in sorted(lengths)}
        for label, _ in (matched + missing + extra).most_common():
            result.by_label[label.decode(errors="replace")] = self._label(
                matched[label], missing[label], extra[label]
            )
        if rooted:
            result.warnings.append(
                f"{rooted:,} gold trees have a ROOT or unlabeled root. It counts as a bracket, as in EVALB, and "
                "inflates the score. To leave it out, delete that label: --delete ROOT, or --delete ''."
            )

    def _score(self, gold: Entry, test: Entry) -> Sentence:
        sentence = score_sentence(self.reader, gold.trees[0], test.trees, self.beta)
        self.saw_ranked |= len(test.trees) > 1
        if sentence.failure:
            self._problem(f"{test.place}: counted as a failed parse: {sentence.failure}.")
        return sentence

    def _label(self, matched: int, missing: int, extra: int) -> LabelScore:
        gold, test = matched + missing, matched + extra
        counts = {"matched": matched, "gold": gold, "test": test, "beta_squared": self.beta**2}
        pairs = (formula("matched")(counts.__getitem__) for formula in (precision, recall, f_score))
        found_precision, found_recall, f = (top / bottom if bottom else None for top, bottom in pairs)
        return LabelScore(matched, gold, test, found_precision, found_recall, f or 0.0)

    def _problem(self, message: str) -> None:
        self.on_problem(message)
        if len(self.result.problems) < _PROBLEMS_KEPT:
            self.result.problems.append(message)


def _length_name(place: int) -> str:
    low = LENGTH_BINS[place - 1] + 1 if place else 1
    return f"{low}-{LENGTH_BINS[place]}" if place < len(LENGTH_BINS) else f"{low}+"
