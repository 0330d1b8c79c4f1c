"""Scores one sentence's ranked parses, more forgivingly than EVALB and with failures counted."""

from collections.abc import Sequence
from typing import NamedTuple

from firststrike.trees import matching
from firststrike.trees.brackets import BadTree, Tree, TreeReader, length, show


class Counts(NamedTuple):
    """Of the rank-1 parse, but for `exact_rank` (0 if no parse is exact) and the two `best_` counts."""

    length: int
    gold: int
    parsed: int = 0
    test: int = 0
    matched: int = 0
    matched_spans: int = 0
    crossing: int = 0
    words: int = 0
    tags: int = 0
    exact_rank: int = 0
    best_matched: int = 0
    best_test: int = 0


class Sentence(NamedTuple):
    """`test` is None if the rank-1 parse is missing, or unusable for the reason in `failure`."""

    counts: Counts
    gold: Tree
    test: Tree | None
    failure: str | None


def score_sentence(
    reader: TreeReader, gold_text: bytes, parses: Sequence[bytes], beta: float = 1
) -> Sentence:
    """Raises `BadTree` only for the gold tree."""
    rules, gold = reader.rules, reader.read_whole(gold_text)
    if not gold.leaves and not gold.dropped:
        raise BadTree("it has no words")
    golds, weight = gold.brackets, beta * beta
    first: tuple[int, ...] = (0,) * 7
    top = failure = None
    exact_rank, best, best_f = 0, (0, 0), -1.0
    for rank, text in enumerate(parses, 1):
        try:
            test, tags = (
                (gold, len(gold.leaves)) if text == gold_text else _aligned(reader, gold, gold_text, text)
            )
        except BadTree as error:
            failure = str(error) if rank == 1 else failure
            continue
        if test is None:
            continue
        tests = test.brackets
        matched = matching.matched_labels(golds, tests, rules)
        if rank == 1:
            flawless = matched == len(tests)
            spans = matched if flawless else matching.matched_spans(golds, tests)
            crossing = 0 if spans == len(tests) else len(matching.crossing(golds, tests))
            first, top = (1, len(tests), matched, spans, crossing, len(gold.leaves), tags), test
        if not exact_rank and matched == len(golds) == len(tests):
            exact_rank = rank
        if (f := matched / (weight * len(golds) + len(tests) or 1)) > best_f:
            best, best_f = (matched, len(tests)), f
    return Sentence(
        Counts._make((length(gold, rules), len(golds), *first, exact_rank, *best)), gold, top, failure
    )


def _aligned(reader: TreeReader, gold: Tree, gold_text: bytes, text: bytes) -> tuple[Tree | None, int]:
    """The parse over the gold tree's words, or None if it is empty, and how many of its tags are right."""
    test = reader.read_whole(text)
    if not test.leaves and not test.dropped:
        return None, 0
    try:
        return test, _right_tags(reader, gold, test)
    except BadTree:
        # The two may tag punctuation differently, and then the gold tag decides what is dropped.
        test = _dropping_by_gold_tag(reader, gold_text, text) or test
        return test, _right_tags(reader, gold, test)


def _right_tags(reader: TreeReader, gold: Tree, test: Tree) -> int:
    if len(gold.leaves) != len(test.leaves):
        raise BadTree(f"it has {len(test.leaves)} words where the gold tree has {len(gold.leaves)}")
    try:
        return matching.right_tags(gold.leaves, test.leaves, reader.rules)
    except matching.WordsDiffer as words:
        raise BadTree(
            f"word {words.place + 1} is {show(words.test)} where the gold tree has {show(words.gold)}"
        ) from None


def _dropping_by_gold_tag(reader: TreeReader, gold_text: bytes, text: bytes) -> Tree | None:
    """None if the words don't line up, as when the parser was given no punctuation."""
    traces = reader.rules.uncounted & reader.rules.deleted
    decisions = [
        kept for (_, tag), kept in zip(*reader.all_leaves(gold_text), strict=True) if tag not in traces
    ]
    spoken = [tag not in traces for _, tag in reader.all_leaves(text)[0]]
    if sum(spoken) != len(decisions):
        return None
    remaining = iter(decisions)
    return reader.read_keeping(text, [is_spoken and next(remaining) for is_spoken in spoken])


def labels(sentence: Sentence, reader: TreeReader) -> tuple[list[bytes], list[bytes], list[bytes]]:
    """The labels of the matched, missing and extra brackets."""
    golds, tests = sentence.gold.brackets, sentence.test.brackets if sentence.test else []
    if golds == tests:
        return [bracket[2] for bracket in golds], [], []
    matched, claimed = matching.pair_up(golds, tests, reader.rules)
    return (
        [bracket[2] for bracket, hit in zip(golds, matched, strict=True) if hit],
        [bracket[2] for bracket, hit in zip(golds, matched, strict=True) if not hit],
        [bracket[2] for bracket, hit in zip(tests, claimed, strict=True) if not hit],
    )


def has_dummy_root(gold: Tree) -> bool:
    """A wrapper such as ROOT matches for free, which inflates the score."""
    return bool(gold.brackets) and gold.brackets[-1][2] in (b"ROOT", b"")
