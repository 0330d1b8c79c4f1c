"""Text as LaTeX, and tables as floats that fit a page of one column or two. They need only the booktabs package.

A table that is too wide has its cells wrapped, and one that is too long goes on in a further float.
"""

import math
import re
from collections.abc import Iterator, Sequence

from pylatexenc.latexencode import unicode_to_latex

from firststrike.reports.document.text_table import TextTable, one_line

# Other characters stay as they are: pylatexenc's commands for Cyrillic, « or ą need packages that a paper may lack.
_ESCAPES = str.maketrans(
    {char: unicode_to_latex(char) for char in "&%$#_{}\\~^<>−≥≤αβ"}
    # It lets these through, but they would be read as part of a line break, or be set as other signs.
    | {
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "-": "-{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "²": "$^2$",
    }
)

# In characters of \footnotesize type: one of two columns, and the narrowest common page, that of `article`.
_COLUMN, _PAGE = 52, 80
_PADDING = 2
_LINES_IN_A_FLOAT = 34
_LONGEST_WORD, _PIECE = 14, 6
_WIDEST_TEXT = 20
# LaTeX can hold only so many floats that it has not yet placed.
_FLOATS_WAITING = 12
# A bracketed interval, and a number with its unit, stay on one line.
_KEPT_TOGETHER = re.compile(r"(?<=\d,) | (?=(ms|s|pt)\b)|(?<=[<>]) ")


def latex_text(text: str) -> str:
    """On one line, with nothing that LaTeX would take for a command."""
    return one_line(text).translate(_ESCAPES)


def latex_tables(tables: Sequence[TextTable]) -> str:
    """In order, each labeled tab:KEY."""
    floats = [text for table in tables for text in _floats(table)]
    return "".join(
        f"\\clearpage\n{text}" if place and place % _FLOATS_WAITING == 0 else text
        for place, text in enumerate(floats)
    )


def _floats(table: TextTable) -> Iterator[str]:
    columns = list(zip(table.headings, *table.rows, strict=True))
    natural = [max(map(len, cells)) + _PADDING for cells in columns]
    is_wrapped = sum(natural) > _PAGE
    needed = [_least_width(cells, is_text=place < table.text_columns) for place, cells in enumerate(columns)]
    widths = [width * _PAGE / sum(needed) for width in needed] if is_wrapped else natural
    size = "scriptsize" if is_wrapped and sum(needed) > _PAGE else "footnotesize"
    kind = "table" if sum(natural) <= _COLUMN else "table*"
    if is_wrapped:
        alignment = "".join(
            f"p{{\\dimexpr{width / _PAGE - 0.0005:.4f}\\linewidth-2\\tabcolsep}}" for width in widths
        )
    else:
        alignment = "l" * table.text_columns + "r" * (len(columns) - table.text_columns)
    head = _line(table.headings, table, is_wrapped=is_wrapped, are_figures=False)
    for place, rows in enumerate(_pages(table.rows, widths)):
        caption = f"{{{latex_text(table.caption)}}}\\label{{tab:{table.key}}}"
        if place:
            caption = f"{{Table~\\ref{{tab:{table.key}}}, continued.}}"
        body = "".join(_line(row, table, is_wrapped=is_wrapped, are_figures=True) for row in rows)
        yield (
            f"\\begin{{{kind}}}[htp]\n\\caption{caption}\n\\centering\\{size}\\setlength{{\\tabcolsep}}{{3pt}}\n"
            f"\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{head}\\midrule\n{body}\\bottomrule\n"
            f"\\end{{tabular}}\n\\end{{{kind}}}\n\n"
        )


def _least_width(cells: Sequence[str], *, is_text: bool) -> float:
    """That of the longest part that can't be broken. Text gets more, so as not to stand a word to a line."""
    heading, *body = cells
    parts = [part for cell in body for part in (cell if is_text else _KEPT_TOGETHER.sub("~", cell)).split()]
    longest = max((min(len(part), _LONGEST_WORD) for part in (*heading.split(), *parts)), default=0)
    return max(longest, min(max(map(len, cells)), _WIDEST_TEXT) * 0.75 * is_text) + _PADDING


def _pages(rows: Sequence[Sequence[str]], widths: Sequence[float]) -> Iterator[list[Sequence[str]]]:
    page: list[Sequence[str]] = []
    lines = 0
    for row in rows:
        height = max(
            math.ceil(len(cell) / max(width - _PADDING, 1)) for cell, width in zip(row, widths, strict=True)
        )
        if page and lines + height > _LINES_IN_A_FLOAT:
            yield page
            page, lines = [], 0
        page.append(row)
        lines += height
    yield page


def _line(cells: Sequence[str], table: TextTable, *, is_wrapped: bool, are_figures: bool) -> str:
    if not is_wrapped:
        return " & ".join(map(latex_text, cells)) + " \\\\\n"
    written = []
    for place, cell in enumerate(cells):
        is_text = place < table.text_columns
        if are_figures and not is_text:
            text = "~".join(map(latex_text, _KEPT_TOGETHER.sub("\0", cell).split("\0")))
        else:
            text = " ".join(map(_breakable, cell.split()))
        written.append(f"\\{'raggedright' if is_text else 'raggedleft'} {text}")
    return " & ".join(written) + " \\tabularnewline\n"


def _breakable(word: str) -> str:
    """A model's name may be one long word, which LaTeX would not break."""
    if len(word) <= _LONGEST_WORD:
        return latex_text(word)
    pieces = re.findall(rf".{{1,{_PIECE}}}?(?:[-_/.:]|$)|.{{{_PIECE}}}", word)
    return "\\allowbreak{}".join(map(latex_text, pieces))
