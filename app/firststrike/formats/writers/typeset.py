"""Tables and sentences for a paper, as Markdown and LaTeX. All is escaped, since users' text may be anywhere."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "-": "-{}",
    "–": "--",
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "β": r"$\beta$",
    "²": "$^2$",
    "“": "``",
    "”": "''",
    "’": "'",
    "`": r"\textasciigrave{}",
}


class PaperTable(NamedTuple):
    """The first `text_columns` columns are set left, and the figures after them right."""

    key: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


class Symbol(NamedTuple):
    """A statistic's letter, which is set in italics."""

    letter: str
    subscript: str = ""


Prose = Sequence[str | Symbol]


def plain(prose: Prose) -> str:
    """With no italics."""
    return "".join(part if isinstance(part, str) else "_".join(filter(None, part)) for part in prose)


def latex_prose(prose: Prose) -> str:
    """With its symbols as mathematics."""

    def written(part: str | Symbol) -> str:
        if isinstance(part, str):
            return _escaped("".join(char if char.isprintable() else " " for char in part))
        return f"${part.letter}_{part.subscript}$" if part.subscript else f"${part.letter}$"

    return "".join(map(written, prose))


def _escaped(text: str) -> str:
    return "".join(_LATEX.get(char, char) for char in text)


def _one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def latex_text(text: str) -> str:
    """On one line, with nothing that LaTeX would take for a command."""
    return _escaped(_one_line(text))


def markdown_text(text: str) -> str:
    """On one line, with nothing that Markdown would take for markup."""
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", _one_line(text))


def markdown(table: PaperTable) -> str:
    """The caption, then the table."""
    rule = [":--" if place < table.text_columns else "--:" for place in range(len(table.headings))]
    lines = [[markdown_text(cell) for cell in row] for row in (table.headings, *table.rows)]
    body = "".join(f"| {' | '.join(line)} |\n" for line in (lines[0], rule, *lines[1:]))
    return f"{markdown_text(table.caption)}\n\n{body}\n"
