"""Compares the words and brackets of two trees."""

from collections import Counter
from collections.abc import Hashable, Sequence

from firststrike.trees.brackets import Bracket, Leaf, Tree, TreeReader
from firststrike.trees.rules import Rules

_QUOTES = (b"'", b'"', b"/")


class WordsDiffer(ValueError):
    """The two trees are not of the same sentence, from word number `place`."""

    def __init__(self, place: int, gold: bytes, test: bytes) -> None:
        self.place, self.gold, self.test = place, gold, test


def right_tags(gold: list[Leaf], test: list[Leaf], rules: Rules) -> int:
    """The lists are equally long. Raises `WordsDiffer`."""
    right = len(gold)
    if gold != test:
        for place, (expected, given) in enumerate(zip(gold, test, strict=True)):
            if expected != given:
                if not rules.same_word(expected[0], given[0]):
                    raise WordsDiffer(place, expected[0], given[0])
                right -= not rules.same_label(expected[1], given[1])
    return right


def _shared(first: Sequence[Hashable], second: Sequence[Hashable]) -> int:
    ones, others = set(first), set(second)
    if len(ones) == len(first) or len(others) == len(second):
        return len(ones & others)
    return (Counter(first) & Counter(second)).total()


def matched_spans(gold: list[Bracket], test: list[Bracket]) -> int:
    """How many brackets match, whatever their labels."""
    return _shared([bracket[:2] for bracket in gold], [bracket[:2] for bracket in test])


def matched_labels(gold: list[Bracket], test: list[Bracket], rules: Rules) -> int:
    """How many brackets match in span and label."""
    return _shared(gold, test) if rules.is_transitive else sum(pair_up(gold, test, rules)[0])


def pair_up(gold: list[Bracket], test: list[Bracket], rules: Rules) -> tuple[list[bool], list[bool]]:
    """Which brackets match. Each gold one, in order of opening, claims the first free test one that fits."""
    free: dict[tuple[int, int], list[int]] = {}
    # Brackets over one span are nested, so they opened in the reverse of their closing.
    for index in reversed(range(len(test))):
        free.setdefault(test[index][:2], []).append(index)
    matched, claimed = [False] * len(gold), [False] * len(test)
    for index in reversed(range(len(gold))):
        rivals = free.get(gold[index][:2], [])
        for rival in rivals:
            if rules.same_label(gold[index][2], test[rival][2]):
                matched[index] = claimed[rival] = True
                rivals.remove(rival)
                break
    return matched, claimed


def crossing(gold: list[Bracket], test: list[Bracket]) -> list[Bracket]:
    """The test brackets that overlap a gold one with neither containing the other."""
    golds, crossed = set(gold), []
    for bracket in test:
        if bracket not in golds:
            start, end, _ = bracket
            for low, high, _ in gold:
                if low < start < high < end or start < low < end < high:
                    crossed.append(bracket)
                    break
    return crossed


def repair_quotes(reader: TreeReader, gold_text: bytes, test_text: bytes) -> tuple[Tree, Tree]:
    """Puts back a quote mark that only one side dropped, at a place where both have one."""
    sides = [reader.all_leaves(text) for text in (gold_text, test_text)]
    (_, gold_kept), (_, test_kept) = sides
    gold_quotes, test_quotes = (
        [index for index, (word, tag) in enumerate(leaves) if word in _QUOTES and tag in reader.rules.quotes]
        for leaves, _ in sides
    )
    for mine in test_quotes:
        for theirs in gold_quotes:
            if gold_kept[theirs] == test_kept[mine]:
                continue
            if sum(gold_kept[:theirs]) == sum(test_kept[:mine]):
                gold_kept[theirs] = test_kept[mine] = True
    return reader.read_keeping(gold_text, gold_kept), reader.read_keeping(test_text, test_kept)
