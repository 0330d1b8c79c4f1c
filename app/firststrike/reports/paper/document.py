"""Puts a paper's files together: the results first, then the methods, and all the rest in an appendix."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from firststrike import paths
from firststrike.analysis.analysis import SIMULATED, Analysis
from firststrike.analysis.compare.baseline import find_baseline
from firststrike.analysis.query.query import read_dimensions
from firststrike.errors import BadInput
from firststrike.reports.chapters.catalog import CHAPTERS
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart
from firststrike.reports.charts.figure import figure
from firststrike.reports.charts.plots import ROWS_DRAWN, by_slice
from firststrike.reports.charts.printed import printed
from firststrike.reports.document.csv_file import csv_chunks
from firststrike.reports.document.latex import latex_tables, latex_text
from firststrike.reports.document.results_table import STUDY_FAMILIES
from firststrike.reports.document.templating import templates
from firststrike.reports.document.text_table import TextTable, markdown
from firststrike.reports.exports.result_files import comparison_csv, report_csv
from firststrike.reports.paper.apa import Prose, latex_prose
from firststrike.reports.paper.methods import methods
from firststrike.reports.paper.results import Results, flow_tables, scale_up_tables, title_of_family
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import comparison_tables

_COMPARED = "Conditions compared"
# The heading that each family's table stands under in the appendix.
_HEADINGS = {
    **dict.fromkeys(("accuracy", "slots", "trees"), "Accuracy"),
    **dict.fromkeys(("negotiation", "tasks", "speed"), "Transparency"),
    **{name: title_of_family(name) for name in STUDY_FAMILIES},
}
_INTERIM = "The results are interim."
_MOST_MEASURES_NAMED = 4
# As many as fit down one column of a page, counting each panel's axis as two rows.
_ROWS_IN_A_FIGURE = 30
_LACKS_LETTERS = (
    "The figures' PDF font lacks some letters of your names. The SVG files hold them as text: "
    "open one in a browser or an editor, and save it as PDF."
)


@dataclass
class _PaperPart:
    """What stands under one of the appendix's headings."""

    charts: list[Chart] = field(default_factory=list)
    tables: list[TextTable] = field(default_factory=list)


class Paper:
    """Its appendix has the charts of every chapter that has a place in the paper and that applies to the study.

    Attributes:
        warnings: What went wrong in making the files.
    """

    def __init__(
        self,
        analysis: Analysis,
        *,
        factor: str = "condition",
        baseline: str | None = None,
        by: Sequence[str] = (),
    ) -> None:
        """It is split by `factor`, whose levels are compared within the slices of one dimension in `by`."""
        slices = read_dimensions(by)
        if len(slices) > 1 or factor in slices:
            raise BadInput(
                "bad_parameter", "A report compares its factor within the slices of one other dimension."
            )
        self._analysis = analysis = analysis.for_a_paper()
        self._canvas = Canvas(analysis, {"split": factor, "baseline": baseline or "", "by": "".join(slices)})
        find_baseline(analysis.sample, self._canvas.slicing, baseline)
        self.warnings: list[str] = []
        self._results = results = Results(self._canvas)
        self._methods = methods(self._canvas, table=results.table, comparison=results.comparison)
        # The study's notes stand in every caption, since tables and figures travel alone.
        self._notes = [note.text for note in self._analysis.notes if note.code != "practice"]
        if results.comparison.interim:
            self._notes.insert(0, _INTERIM)
        said = [note.text for note in results.comparison.notes]
        self._cautions = [
            f"{note} This concerns {wording.listing(labels, most=_MOST_MEASURES_NAMED)}."
            for note, labels in results.table.notes.items()
            if note.text not in said
        ]
        charts = by_slice(self._canvas, [line.measure for line in results.leading.lines])
        self._main = _PaperPart(charts, self._with_notes(results.tables()))
        self._flow = self._with_notes(flow_tables(analysis))
        self._scale_up = self._with_notes(scale_up_tables(analysis))
        self._parts = self._appendix()

    def _appendix(self) -> dict[str, _PaperPart]:
        parts = {chapter.paper_heading: _PaperPart() for chapter in CHAPTERS if chapter.paper_heading}
        for chapter in CHAPTERS:
            if chapter.paper_heading and chapter.applies(self._canvas):
                charts = chapter.content(self._canvas).charts
                parts[chapter.paper_heading].charts += [chart for chart in charts if chart.plot.points]
        for family, heading in _HEADINGS.items():
            if tables := self._with_notes(self._results.of_family(family)):
                parts.setdefault(heading, _PaperPart()).tables += tables
        parts["Scale-up"].tables = self._scale_up
        parts[_COMPARED].tables = self._with_notes(self._results.other_differences())
        if not self._canvas.comparison.measured:
            del parts[_COMPARED]
        return parts

    def _with_notes(self, tables: Sequence[TextTable]) -> list[TextTable]:
        """Those that have rows."""
        return [
            table._replace(caption=" ".join([table.caption, *self._notes])) for table in tables if table.rows
        ]

    def html(self) -> bytes:
        """One file that works offline."""
        styles = (paths.STATIC / "css" / f"{name}.css" for name in ("base", "figures", "report"))
        page = templates.get_template("report.html").render(
            analysis=self._analysis,
            notes=self._results.comparison.notes,
            paragraphs=self._results.paragraphs(),
            main=self._main,
            methods=self._methods,
            flow=self._flow,
            parts=self._parts,
            cautions=self._cautions,
            figure=lambda chart: figure(chart, self._canvas.palette),
            styles="".join(path.read_text("utf-8") for path in styles),
            plotly=paths.plotly_script().read_text("utf-8").replace("</script", r"<\/script"),
            script=(paths.STATIC / "js" / "charts.js").read_text("utf-8"),
        )
        return page.encode()

    def files(self) -> dict[str, bytes]:
        """Every file, by its path."""
        appendix = [*self._flow, *(table for part in self._parts.values() for table in part.tables)]
        tables = [*self._main.tables, *appendix]
        paragraphs = self._results.paragraphs()
        if warnings := [note for note in self._notes if note in (_INTERIM, SIMULATED.text)]:
            paragraphs.insert(0, [" ".join(warnings)])
        figures = self._figures()
        notes = [*self.warnings, *self._results.comparison.notes, *self._cautions]
        for_programs = [*self._flow, *self._scale_up, *map(self._results.in_full, _HEADINGS)]
        for_programs += comparison_tables(self._canvas.comparison)
        texts = {
            "results.txt": "".join("".join(map(str, prose)) + "\n\n" for prose in paragraphs),
            "results.tex": self._results_tex(paragraphs),
            "methods.txt": f"{self._methods}\n",
            "methods.tex": latex_text(self._methods).replace(r"d\_z", "$d_z$") + "\n",
            "appendix.tex": f"% \\usepackage{{booktabs}}\n{latex_tables(appendix)}",
            "tables.tex": f"% \\usepackage{{booktabs}}\n{latex_tables(tables)}",
            "tables.md": "".join(map(markdown, tables)),
            "notes.txt": "".join(f"{line}\n" for line in notes),
        }
        return {
            "report.html": self.html(),
            **{name: text.encode() for name, text in texts.items()},
            "report.csv": b"".join(report_csv(self._analysis, by=[self._canvas.slicing.field.name])),
            "compare.csv": b"".join(comparison_csv(self._canvas.comparison)),
            **{f"table-{table.key}.csv": _as_csv(table) for table in for_programs if table.rows},
            **figures,
        }

    def _panels(self) -> dict[str, list[Chart]]:
        """The leading measures' charts, as the panels of figures that each fit a column."""
        count = max(_ROWS_IN_A_FIGURE // (min(self._canvas.series_count, ROWS_DRAWN) + 2), 1)
        groups = [
            self._main.charts[start : start + count] for start in range(0, len(self._main.charts), count)
        ]
        return {
            f"results-{place}" if place > 1 else "results": group for place, group in enumerate(groups, 1)
        }

    def _caption(self, charts: Sequence[Chart]) -> str:
        labels = wording.listing([wording.lowered(chart.title) for chart in charts])
        by = wording.in_a_sentence(self._canvas.slicing.field.name)
        shown = ""
        if self._canvas.series_count > ROWS_DRAWN:
            shown = f" The {ROWS_DRAWN} largest of {self._canvas.series_count:,} are shown."
        return f"{labels[:1].upper()}{labels[1:]}, by {by}. Lines are 95% confidence intervals.{shown}"

    def _figures(self) -> dict[str, bytes]:
        drawn = {name: (charts, self._caption(charts)) for name, charts in self._panels().items()}
        for chart in (chart for part in self._parts.values() for chart in part.charts):
            drawn[chart.key.replace(".", "-")] = ([chart], f"{chart.title}. {chart.caption}")
        files: dict[str, bytes] = {}
        captions = []
        for name, (charts, caption) in drawn.items():
            made = printed(charts, self._canvas.palette)
            files |= {f"figures/{name}.svg": made.svg, f"figures/{name}.pdf": made.pdf}
            captions.append(f"{name}: {' '.join([caption, *self._notes])}\n")
            if made.lacks_letters and not self.warnings:
                self.warnings.append(_LACKS_LETTERS)
        return files | {"figures/captions.txt": "".join(captions).encode()}

    def _results_tex(self, paragraphs: Sequence[Prose]) -> str:
        figures = (
            f"\\begin{{figure}}[tp]\n\\centering\n"
            f"\\includegraphics[width=\\ifdim\\linewidth<3.3in\\linewidth\\else3.3in\\fi]{{figures/{name}.pdf}}\n"
            f"\\caption{{{latex_text(' '.join([self._caption(charts), *self._notes]))}}}"
            f"\\label{{fig:{name}}}\n\\end{{figure}}\n\n"
            for name, charts in self._panels().items()
        )
        text = "".join(f"{latex_prose(prose)}\n\n" for prose in paragraphs)
        return (
            f"% \\usepackage{{booktabs,graphicx}}\n{text}{latex_tables(self._main.tables)}{''.join(figures)}"
        )


def _as_csv(table: TextTable) -> bytes:
    frame = pl.DataFrame(table.rows, list(table.headings), orient="row")
    return b"".join(csv_chunks([frame]))
