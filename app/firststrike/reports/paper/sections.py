"""A paper's sections, and how they are written as plain text and as LaTeX. `report.html` writes them as a page."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from firststrike.reports.charts.chart import Chart
from firststrike.reports.document.latex import latex_tables, latex_text
from firststrike.reports.document.text_table import TextTable, one_line
from firststrike.reports.words.wording import listing


class Symbol(NamedTuple):
    """A statistic's letters, which are set in italics."""

    letter: str
    subscript: str = ""

    def __str__(self) -> str:
        return f"{self.letter}_{self.subscript}" if self.subscript else self.letter


Prose = Sequence[str | Symbol]
Sentence = str | Prose


class Figure(NamedTuple):
    """Its charts are its panels, and `key` names its files."""

    key: str
    caption: str
    charts: Sequence[Chart]


class Section(NamedTuple):
    """What stands under one heading."""

    title: str
    paragraphs: Sequence[Prose] = ()
    tables: Sequence[TextTable] = ()
    figures: Sequence[Figure] = ()


def paragraphs(*each: Iterable[Sentence]) -> list[Prose]:
    """A paragraph from each run of sentences, unless it has none."""
    runs = ([[one] if isinstance(one, str) else one for one in sentences if one] for sentences in each)
    return [joined(run, " ") for run in runs if run]


def joined(pieces: Iterable[Prose], separator: str) -> Prose:
    """As `str.join`."""
    return [part for piece in pieces for part in (separator, *piece)][1:]


def as_text(sections: Iterable[Section]) -> str:
    """Without their tables and figures."""
    blocks = []
    for section in sections:
        if section.paragraphs:
            blocks += [section.title, *("".join(map(str, prose)) for prose in section.paragraphs)]
    return "".join(f"{one_line(block)}\n\n" for block in blocks if block)


def as_latex(sections: Iterable[Section]) -> str:
    """Each is a subsection, whose text points to its tables and figures."""
    text = "% \\usepackage{booktabs,graphicx}\n"
    for section in sections:
        text += f"\\subsection{{{latex_text(section.title)}}}\n\n" if section.title else ""
        blocks = ["".join(map(_part_as_latex, prose)) for prose in section.paragraphs]
        floats = [f"Table~\\ref{{tab:{table.key}}}" for table in section.tables]
        floats += [f"Figure~\\ref{{fig:{figure.key}}}" for figure in section.figures]
        text += "\n\n".join(blocks) + (f"\nSee {listing(floats)}." if floats else "") + "\n\n"
        text += latex_tables(section.tables) + "".join(map(_figure_as_latex, section.figures))
    return text


def _part_as_latex(part: str | Symbol) -> str:
    if isinstance(part, str):
        return latex_text(part).replace(" = ", "~= ")
    return f"\\textit{{{part.letter}}}" + (f"\\textsubscript{{{part.subscript}}}" if part.subscript else "")


def _figure_as_latex(figure: Figure) -> str:
    return (
        f"\\begin{{figure}}[htp]\n\\centering\n"
        f"\\includegraphics[width=\\ifdim\\linewidth<3.3in\\linewidth\\else3.3in\\fi]{{figures/{figure.key}.pdf}}\n"
        f"\\caption{{{latex_text(figure.caption)}}}\\label{{fig:{figure.key}}}\n\\end{{figure}}\n\n"
    )
