"""Cuts files of trees into sentences, as the files come, and pairs gold with test."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, starmap, zip_longest
from pathlib import Path
from typing import NamedTuple

from firststrike.errors import BadInput
from firststrike.importing.sources.opening import Source

_COMMENTS = (b"#", b"*x*", b";;", b"%%", b"//")
_BLOCK = 1 << 18
_BOM = b"\xef\xbb\xbf"
_WORD = re.compile(rb"\(\s*([^\s()]+)\s+([^\s()]+)\s*\)")


class Entry(NamedTuple):
    """One sentence's trees, best first. A blank line has none."""

    file: str
    line: int
    trees: Sequence[bytes]

    @property
    def place(self) -> str:
        """Where it stands, for a message."""
        return f"{self.file}, line {self.line}"


class _TreeFile:
    """One file of trees, in whichever layout it turns out to have."""

    def __init__(self, source: Source, *, n_best: bool) -> None:
        self.source, self._n_best = source, n_best
        self._is_indented, has_indents, self.sentences = self._survey()
        # Every line is a sentence or blank, so nothing needs cutting.
        self._is_plain = self._is_indented and not (n_best or has_indents)
        self._is_one_a_line = True
        if not self._is_plain:
            self.sentences = 0
            for entry in self.entries(blanks=False):
                self.sentences += 1
                self._is_one_a_line &= b"\n" not in entry.trees[0].rstrip()

    def _lines(self) -> Iterator[bytes]:
        with self.source.open_text() as stream:
            while block := stream.read(_BLOCK) + stream.readline():
                yield from block.encode(errors="replace").replace(_BOM, b"").splitlines(keepends=True)

    def _survey(self) -> tuple[bool, bool, int]:
        """Whether only a tree's first line is flush left, whether any is indented, and how many are flush left."""
        flush = unbalanced = indents = others = surplus = open_ended = 0
        for line in self._lines():
            if line.startswith(b"("):
                flush += 1
                unbalanced += (change := line.count(b"(") - line.count(b")")) != 0
                surplus += change
                open_ended += change > 0 and not line.rstrip().endswith(b")")
            elif line[:1].isspace() and not line.isspace():
                indents += 1
            elif line.strip() and not line.startswith(_COMMENTS):
                surplus += line.count(b"(") - line.count(b")")
                others += 1
            elif surplus > 0:
                # Inside an open tree, this is no comment but a word such as "#".
                surplus += min(0, line.count(b"(") - line.count(b")"))
        # Where continued lines are indented, a "(" in the first column starts a tree even after a damaged one.
        indented = indents > 0 or surplus != 0 or not (open_ended or unbalanced * 2 > flush)
        return indented, indents > 0, flush + others

    def entries(self, *, blanks: bool) -> Iterator[Entry]:
        """Each sentence. With `blanks`, an empty line is a failed parse, unless trees span lines."""
        if self._is_plain:
            return self._line_by_line(blanks)
        if not self._n_best:
            return self._trees(self._lines(), blanks and self._is_one_a_line)
        # Scores and headers stand before or between the parses; a blank line ends a sentence's list.
        lines = (line if line.isspace() else _from_first_bracket(line) for line in self._lines())
        return _ranked(self._trees(lines, blanks=True))

    def _line_by_line(self, blanks: bool) -> Iterator[Entry]:
        for number, line in enumerate(self._lines(), 1):
            if not line.startswith(_COMMENTS) and (blanks or not line.isspace()):
                yield Entry(self.source.name, number, () if line.isspace() else (line,))

    def _trees(self, lines: Iterable[bytes], blanks: bool) -> Iterator[Entry]:
        name, held, start, depth = self.source.name, list[bytes](), 0, 0
        for number, line in enumerate(lines, 1):
            blank = line.isspace() or not line
            continues = depth > 0 or line[:1].isspace() or line.startswith(b")")
            if held and (blank or not continues or (self._is_indented and line.startswith(b"("))):
                if blank and depth > 0 and not blanks and self._is_indented:
                    continue
                yield Entry(name, start, (b"".join(held),))
                held, depth = [], 0
            if blank:
                if blanks:
                    yield Entry(name, number, ())
            elif held or not line.startswith(_COMMENTS):
                if held and depth == 0 and line.lstrip().startswith(b"("):
                    yield Entry(name, start, (b"".join(held),))
                    held = []
                start = start if held else number
                held.append(line)
                depth += line.count(b"(") - line.count(b")")
        if held:
            yield Entry(name, start, (b"".join(held),))


def _from_first_bracket(line: bytes) -> bytes:
    before, bracket, rest = line.partition(b"(")
    if not before.strip(b" \t\r\n)"):
        return line
    return bracket + rest if bracket and not line.startswith(_COMMENTS) else b"#"


def _ranked(entries: Iterator[Entry]) -> Iterator[Entry]:
    for has_trees, group in groupby(entries, lambda entry: bool(entry.trees)):
        if has_trees:
            parses = list(group)
            yield parses[0]._replace(trees=[parse.trees[0] for parse in parses])


class Treebank:
    """A file, or a folder's files in order of name."""

    def __init__(
        self, path: Path, *, n_best: bool = False, name: str | None = None, encoding: str | None = None
    ) -> None:
        self.name = name or str(path)
        sources = [Source(path, self.name, encoding)]
        if path.is_dir():
            visible = (
                file for file in path.rglob("*") if "/." not in f"/{file.relative_to(path).as_posix()}"
            )
            sources = [Source(file, str(file), encoding) for file in sorted(visible) if file.is_file()]
        self._files = [_TreeFile(source, n_best=n_best) for source in sources]
        self.sentences = sum(file.sentences for file in self._files)

    def entries(self, *, blanks: bool) -> Iterator[Entry]:
        """Those of each file in turn."""
        return chain.from_iterable(file.entries(blanks=blanks) for file in self._files)


def pair(gold: Treebank, test: Treebank) -> Iterator[tuple[Entry, Entry]]:
    """Blank lines are spacing if the files have equally many trees, and otherwise failed parses."""
    if not gold.sentences:
        raise BadInput("no_trees", f"{gold.name} has no trees.")
    if gold.sentences == test.sentences:
        return zip(gold.entries(blanks=False), test.entries(blanks=False), strict=True)
    for gold_blanks in (False, True):
        if all(starmap(_fits, zip_longest(gold.entries(blanks=gold_blanks), test.entries(blanks=True)))):
            pairs = zip(gold.entries(blanks=gold_blanks), test.entries(blanks=True), strict=False)
            return (entries for entries in pairs if entries[0].trees)
    counts = f"{gold.name} has {gold.sentences:,} trees and {test.name} has {test.sentences:,}."
    raise BadInput("unequal_files", f"{counts} {_parting(gold, test)}")


def _fits(gold: Entry | None, test: Entry | None) -> bool:
    if gold is None or not gold.trees:
        return test is None or not test.trees
    return test is not None


def sentence_words(tree: bytes) -> list[bytes]:
    """The words of a tree, without its traces."""
    return [word for tag, word in _WORD.findall(tree) if tag != b"-NONE-"]


def _parting(gold: Treebank, test: Treebank) -> str:
    """The first of three differing sentences in a row; a lone one is only a tokenizing slip."""
    run: list[str] = []
    pairs = zip_longest(gold.entries(blanks=False), test.entries(blanks=True))
    for number, (ours, theirs) in enumerate(pairs, 1):
        if ours is None or theirs is None:
            run.append(f"They part at sentence {number:,}: {(ours or theirs).place} has no partner.")
            break
        words = sentence_words(theirs.trees[0]) if theirs.trees else []
        if words and words != sentence_words(ours.trees[0]):
            run.append(f"They part at sentence {number:,}: {ours.place} against {theirs.place}.")
        elif words:
            run.clear()
        if len(run) == 3:
            break
    return run[0]
