"""Puts a paper's files together: the methods, the results, and all the rest in an appendix."""

from collections.abc import Iterator, Sequence

from firststrike import paths
from firststrike.analysis.analysis import SIMULATED, Analysis
from firststrike.analysis.compare.baseline import find_baseline
from firststrike.analysis.people.answers import tallies
from firststrike.analysis.query.query import read_dimensions
from firststrike.errors import BadInput
from firststrike.reports.chapters import accuracy, negotiation, scale_up, speed
from firststrike.reports.chapters.chapter import Chapter
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.figure import figure
from firststrike.reports.charts.plots import ROWS_DRAWN, by_slice
from firststrike.reports.charts.printed import printed
from firststrike.reports.document.latex import latex_tables
from firststrike.reports.document.templating import templates
from firststrike.reports.document.text_table import TextTable, markdown
from firststrike.reports.exports.result_files import comparison_csv, report_csv
from firststrike.reports.paper.methods import limits, methods
from firststrike.reports.paper.participants import participants
from firststrike.reports.paper.ratings import closing_answers
from firststrike.reports.paper.results import Results
from firststrike.reports.paper.scale_up import scale_up_tables
from firststrike.reports.paper.sections import Figure, Section, as_latex, as_text, paragraphs
from firststrike.reports.paper.statistical_methods import statistics
from firststrike.reports.words import wording

_MOST_MEASURES_NAMED = 4
# As many as fit down one column of a page, counting each panel's axis as two rows.
_ROWS_IN_A_FIGURE = 30
_LACKS_LETTERS = (
    "The figures' PDF font lacks some letters of your names. The SVG files hold them as text: "
    "open one in a browser or an editor, and save it as PDF."
)
# The pages' charts that earn a place in a paper, with their captions there.
_CAPTIONS = {
    "fast-enough-against-wall-time": "The share of inputs that were rated fast enough, at each wall time.",
    "recall-against-n": "How often a right candidate was among the first n.",
    "path-lengths": "How many attempts it took to reach an accept, and how many negotiations reached none.",
    "top_n_recall-by-size": "Recall at each size of the parser’s repertoire.",
}
_README = """Start with report.html. It is the whole write-up, and opens in any browser.
Before you submit, read notes.txt, which says what could mislead.

To use it in your paper:
  LaTeX   Copy this folder's files beside it. Load booktabs and graphicx, and put \\input{methods},
          \\input{results} and \\input{appendix} under your own section headings.
  Word    Paste methods.txt, results.txt and the tables of report.html, and insert the SVG files of figures/.

tables.tex and tables.md have the tables alone. report.csv and compare.csv have the figures unrounded.
"""


class Paper:
    """Its `methods`, `results` and `appendix`, as sections.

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
        # Pseudonyms stand for rare numbers, such as ages. So they are summed up first, or not at all.
        answers = [each for each in tallies(analysis.sample) if not (analysis.log.hider and each.numbers)]
        self._analysis = analysis = analysis.for_a_paper()
        self._canvas = canvas = Canvas(
            analysis, {"split": factor, "baseline": baseline or "", "by": "".join(slices)}
        )
        find_baseline(analysis.sample, canvas.slicing, baseline)
        self.warnings: list[str] = []
        self._results = results = Results(canvas)
        # These stand in every file and caption, since each may travel alone.
        self._stamps = [*([SIMULATED.text] if SIMULATED in analysis.notes else []), *limits(analysis)]
        associated = results.associated()
        self.methods = self._finished(
            Section("", paragraphs(limits(analysis))),
            participants(
                analysis, answers=[each for each in answers if each.is_opening], leading=results.leading.lines
            ),
            *methods(canvas, results.table),
            statistics(
                canvas,
                table=results.table,
                overall=results.comparison,
                is_exploring=bool(associated.paragraphs),
            ),
        )
        self.results = self._finished(
            Section("", paragraphs(self._stamps)),
            results.measured()._replace(figures=list(self._panels())),
            results.rated(),
            closing_answers([each for each in answers if not each.is_opening]),
            associated._replace(figures=self._chart(speed.CHAPTER, "fast-enough-against-wall-time")),
        )
        self.appendix = self._finished(
            Section(
                "Accuracy",
                tables=self._families("accuracy", "slots", "trees"),
                figures=self._chart(accuracy.CHAPTER, "recall-against-n"),
            ),
            Section(
                "Transparency",
                tables=self._families("negotiation", "tasks", "speed"),
                figures=self._chart(negotiation.CHAPTER, "path-lengths"),
            ),
            Section("Our own measures", tables=self._families("custom")),
            Section(
                "Scale-up",
                tables=scale_up_tables(analysis),
                figures=self._chart(scale_up.CHAPTER, "top_n_recall-by-size"),
            ),
            Section("Conditions compared", tables=results.other_differences()),
        )

    def _families(self, *names: str) -> list[TextTable]:
        return [table for name in names for table in self._results.of_family(name)]

    def _chart(self, chapter: Chapter, key: str) -> list[Figure]:
        """One of a page's charts, unless each of its series is flat."""
        charts = chapter.content(self._canvas).charts if chapter.applies(self._canvas) else []
        return [
            Figure(key, f"{_CAPTIONS[key]} Lines are 95% confidence intervals.", [chart])
            for chart in charts
            if chart.key == key
            if len({(point.series, point.value) for point in chart.plot.points}) > len(self._canvas.series)
        ]

    def _panels(self) -> Iterator[Figure]:
        """The leading measures' charts, as the panels of figures that each fit a column."""
        canvas = self._canvas
        charts = by_slice(canvas, [line.measure for line in self._results.leading.lines])
        count = max(_ROWS_IN_A_FIGURE // (min(canvas.series_count, ROWS_DRAWN) + 2), 1)
        by = wording.in_a_sentence(canvas.slicing.field.name)
        shown = (
            f" The {ROWS_DRAWN} largest of {canvas.series_count:,} are shown."
            if canvas.series_count > ROWS_DRAWN
            else ""
        )
        for place, start in enumerate(range(0, len(charts), count), 1):
            panels = charts[start : start + count]
            labels = wording.listing(wording.lowered(chart.title) for chart in panels)
            caption = f"Overall {labels}, by {by}. Lines are 95% confidence intervals.{shown}"
            yield Figure(f"results-{place}" if place > 1 else "results", caption, panels)

    def _finished(self, *sections: Section) -> list[Section]:
        """Without what is empty, and with the stamps in every caption."""
        stamp = "".join(f" {stamp}" for stamp in self._stamps)
        stamped = (
            section._replace(
                tables=[
                    table._replace(caption=table.caption + stamp) for table in section.tables if table.rows
                ],
                figures=[drawn._replace(caption=drawn.caption + stamp) for drawn in section.figures],
            )
            for section in sections
        )
        return [section for section in stamped if section.paragraphs or section.tables or section.figures]

    @property
    def _cautions(self) -> list[str]:
        said = [note.text for note in self._results.comparison.notes]
        return said + [
            f"{note} This concerns {wording.listing(labels, most=_MOST_MEASURES_NAMED)}."
            for note, labels in self._results.table.notes.items()
            if note.text not in said
        ]

    def html(self) -> bytes:
        """One file that works offline."""
        styles = (paths.STATIC / "css" / f"{name}.css" for name in ("base", "figures", "report"))
        page = templates.get_template("report.html").render(
            title=self._analysis.log.about.title,
            parts={"Methods": self.methods, "Results": self.results, "Appendix": self.appendix},
            cautions=self._cautions,
            figure=lambda chart: figure(chart, self._canvas.palette),
            styles="".join(path.read_text("utf-8") for path in styles),
            plotly=paths.plotly_script().read_text("utf-8").replace("</script", r"<\/script"),
            script=(paths.STATIC / "js" / "charts.js").read_text("utf-8"),
        )
        return page.encode()

    def files(self) -> dict[str, bytes]:
        """Every file, by its path."""
        sections = [*self.methods, *self.results, *self.appendix]
        tables = [table for section in sections for table in section.tables]
        figures = [drawn for section in sections for drawn in section.figures]
        images: dict[str, bytes] = {}
        for drawn in figures:
            made = printed(drawn.charts, self._canvas.palette)
            images |= {f"figures/{drawn.key}.svg": made.svg, f"figures/{drawn.key}.pdf": made.pdf}
            if made.lacks_letters:
                self.warnings = [_LACKS_LETTERS]
        texts = {
            "README.txt": "\n".join([_README, *self._stamps, ""]),
            "methods.txt": as_text(self.methods),
            "methods.tex": as_latex(self.methods),
            "results.txt": as_text(self.results),
            "results.tex": as_latex(self.results),
            "appendix.tex": as_latex(self.appendix),
            "tables.tex": f"% \\usepackage{{booktabs}}\n{latex_tables(tables)}",
            "tables.md": "".join(map(markdown, tables)),
            "notes.txt": "".join(f"{line}\n" for line in (*self.warnings, *self._cautions)),
            "figures/captions.txt": "".join(f"{drawn.key}: {drawn.caption}\n" for drawn in figures),
        }
        return {
            **{name: text.encode() for name, text in texts.items()},
            "report.html": self.html(),
            "report.csv": b"".join(report_csv(self._analysis, by=[self._canvas.slicing.field.name])),
            "compare.csv": b"".join(comparison_csv(self._canvas.comparison)),
            **images,
        }
