"""A table of text, and how it is written for a terminal and as Markdown. `latex.py` writes it as LaTeX."""

import io
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple


class TextTable(NamedTuple):
    """The first `text_columns` columns are set left, and the figures after them right."""

    key: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


def one_line(text: str) -> str:
    """Users' text may be anywhere, and must neither break a line nor steer a terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def for_a_terminal(table: TextTable, *, width: int = 200) -> str:
    """The caption, then the columns, whose cells are wrapped to fit."""
    # Slow to import, and most commands print no table.
    from rich import box
    from rich.console import Console
    from rich.table import Table

    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, heading in enumerate(table.headings):
        side: Literal["left", "right"] = "left" if place < table.text_columns else "right"
        drawn.add_column(one_line(heading), justify=side, overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(one_line, row))
    written = io.StringIO()
    Console(file=written, width=width, markup=False, emoji=False, highlight=False, force_jupyter=False).print(
        drawn
    )
    return f"{one_line(table.caption)}\n{written.getvalue()}".lstrip("\n")


def markdown_text(text: str) -> str:
    """On one line, with nothing that Markdown would take for markup."""
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", one_line(text))


def markdown(table: TextTable) -> str:
    """The caption, then the table."""
    rule = [":--" if place < table.text_columns else "--:" for place in range(len(table.headings))]
    lines = [[markdown_text(cell) for cell in row] for row in (table.headings, *table.rows)]
    body = "".join(f"| {' | '.join(line)} |\n" for line in (lines[0], rule, *lines[1:]))
    return f"{markdown_text(table.caption)}\n\n{body}\n"
