"""EVALB's procedure and report, line for line."""

from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from firststrike.trees import matching
from firststrike.trees.brackets import BadTree, Tree, TreeReader, length
from firststrike.trees.rules import Rules

VALID, ERROR, SKIP = range(3)
_RULE = "=" * 76 + "\n"
_HEAD = (
    "  Sent.                        Matched  Bracket   Cross        Correct Tag\n"
    " ID  Len.  Stat. Recal  Prec.  Bracket gold test Bracket Words  Tags Accracy\n"
)
_ROW = "%4d  %3d    %d  %6.2f %6.2f   %3d    %3d  %3d    %3d   %4d  %4d   %6.2f\n"


class TooManyErrors(Exception):
    """More sentences were faulty than the parameter file allows."""


class _Row(NamedTuple):
    length: int
    status: int
    matched: int = 0
    gold: int = 0
    test: int = 0
    crossing: int = 0
    words: int = 0
    tags: int = 0


def _percent(part: int, whole: int) -> float:
    return 100.0 * part / whole if whole else 0.0


class Evalb:
    """One run of the scorer. `complain` takes what EVALB writes to standard error."""

    def __init__(self, rules: Rules, complain: Callable[[bytes], object]) -> None:
        self.rules, self._reader, self._write_error = rules, TreeReader(rules, strict=True), complain
        self._line = self._errors = 0

    def report(self, gold_lines: Iterable[bytes], test_lines: Iterable[bytes]) -> Iterator[str]:
        """Standard output, piece by piece. Raises `TooManyErrors` where EVALB would stop."""
        yield _HEAD + _RULE
        rows = []
        for self._line, (gold, test) in enumerate(zip_longest(gold_lines, test_lines), 1):
            if gold is None or test is None:
                self._complain(
                    b"Number of lines unmatch (too many lines in %s file)" % (b"gold" if gold else b"test")
                )
                break
            rows.append(row := self._score(gold, test))
            size, status, matched, golds, tests, _, words, tags = row
            recall, precision = _percent(matched, golds), _percent(matched, tests)
            yield _ROW % (self._line, size, status, recall, precision, *row[2:], _percent(tags, words))
            if self.rules.debug:
                yield self._listing(b"gold", gold) + self._listing(b"test", test)
        yield _RULE + _totals(rows) + "=== Summary ===\n"
        short = [row for row in rows if row.length <= self.rules.cutoff]
        yield _summary("All", rows) + _summary(f"len<={self.rules.cutoff}", short)

    def _complain(self, message: bytes) -> None:
        self._write_error(b"%d : %s\n" % (self._line, message))
        self._errors += 1
        if self._errors > self.rules.max_error + 1:
            raise TooManyErrors

    def _read(self, text: bytes) -> Tree:
        try:
            tree = self._reader.read(text)
        except BadTree as error:
            # EVALB repeats this message until its limit ends the run.
            self._write_error(b"%d : Reading sentence: %s\n" % (self._line, str(error).encode()))
            raise TooManyErrors from None
        if tree.surplus:
            self._complain(
                b"Bracketing is unbalanced (too many %s brackets)"
                % (b"open" if tree.surplus > 0 else b"close")
            )
        return tree

    def _score(self, gold_text: bytes, test_text: bytes) -> _Row:
        rules, gold = self.rules, self._read(gold_text)
        test = gold if test_text == gold_text and not gold.surplus else self._read(test_text)
        size, status = length(gold, rules), ERROR if gold.surplus or test.surplus else VALID
        if not test.leaves:
            return _Row(size, SKIP)
        if len(gold.leaves) != len(test.leaves) and rules.quotes:
            gold, test = matching.repair_quotes(self._reader, gold_text, test_text)
        if len(gold.leaves) != len(test.leaves):
            self._complain(b"Length unmatch (%d|%d)" % (len(gold.leaves), len(test.leaves)))
            return _Row(size, ERROR)
        try:
            tags = matching.right_tags(gold.leaves, test.leaves, rules)
        except matching.WordsDiffer as words:
            self._complain(b"Words unmatch (%s|%s)" % (words.gold, words.test))
            return _Row(size, ERROR)
        golds, tests = gold.brackets, test.brackets
        matched = (
            matching.matched_labels(golds, tests, rules)
            if rules.labeled
            else matching.matched_spans(golds, tests)
        )
        crossing = len(matching.crossing(golds, tests)) if matched < len(tests) else 0
        return _Row(size, status, matched, len(golds), len(tests), crossing, len(gold.leaves), tags)

    def _listing(self, side: bytes, text: bytes) -> str:
        tree = self._reader.read(text)
        words = b" ".join(b"%d:%s/%s" % (place, *leaf) for place, leaf in enumerate(tree.leaves))
        brackets = b" ".join(
            b"%s[%d,%d]" % (label, start, end) for start, end, label in sorted(tree.brackets)
        )
        return (b"  %s words: %s\n  %s brackets: %s\n" % (side, words, side, brackets)).decode(
            errors="replace"
        )


def _sum_of_valid(rows: list[_Row]) -> _Row:
    valid = (row for row in rows if row.status == VALID)
    return _Row._make(map(sum, zip(_Row(0, VALID), *valid, strict=True)))


def _totals(rows: list[_Row]) -> str:
    _, _, matched, gold, test, crossing, words, tags = _sum_of_valid(rows)
    brackets = f"{_percent(matched, gold):22.2f} {_percent(matched, test):6.2f} {matched:6} {gold:5} {test:5}"
    ending = f"  {words:5} {tags:5}   {_percent(tags, words):6.2f}\n"
    return f"{brackets}  {crossing:5}{ending}" if gold and test else ending


def _summary(title: str, rows: list[_Row]) -> str:
    sums, valid = _sum_of_valid(rows), [row for row in rows if row.status == VALID]
    recall, precision = _percent(sums.matched, sums.gold), _percent(sums.matched, sums.test)
    lines = {
        "Number of sentence": len(rows),
        "Number of Error sentence": sum(row.status == ERROR for row in rows),
        "Number of Skip  sentence": sum(row.status == SKIP for row in rows),
        "Number of Valid sentence": len(valid),
        "Bracketing Recall": recall,
        "Bracketing Precision": precision,
        "Bracketing FMeasure": 2 * precision * recall / (precision + recall) if sums.matched else "-nan",
        "Complete match": _percent(sum(row.matched == row.gold == row.test for row in valid), len(valid)),
        "Average crossing": sums.crossing / len(valid) if valid else 0.0,
        "No crossing": _percent(sum(row.crossing == 0 for row in valid), len(valid)),
        "2 or less crossing": _percent(sum(row.crossing <= 2 for row in valid), len(valid)),
        "Tagging accuracy": _percent(sums.tags, sums.words),
    }
    body = "".join(
        f"{name:26}= {value:{'6.2f' if isinstance(value, float) else '>6'}}\n"
        for name, value in lines.items()
    )
    return f"\n-- {title} --\n{body}"
