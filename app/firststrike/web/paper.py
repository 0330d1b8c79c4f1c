"""The files of a paper: a self-contained report, its tables, and a methods paragraph."""

import polars as pl

from firststrike import paths
from firststrike.evaluation.estimate import estimate
from firststrike.formats import typeset
from firststrike.formats.csv_out import csv_chunks
from firststrike.reports.comparisons import compared
from firststrike.reports.exports import report_csv
from firststrike.reports.paper import methods, paper_tables
from firststrike.reports.view import View
from firststrike.web.assets import read_asset
from firststrike.web.charts.canvas import Canvas
from firststrike.web.pages import accuracy, compare, negotiation, overview, scale_up, speed
from firststrike.web.rendering import templates


class Paper:
    def __init__(self, view: View, baseline: str | None) -> None:
        self.view, self.comparison = view, compared(view, baseline)
        self.tables = {table.key: table for table in paper_tables(view, self.comparison)}
        self.methods = methods(view, self.comparison)

    def html(self) -> bytes:
        canvas = Canvas(self.view)
        # The chart of participants would name them.
        negotiations = [
            c for c in negotiation.charts(canvas) if c.key != "participants" or not self.view.query.anonymous
        ]
        chapters = [
            ("Accuracy", accuracy.charts(canvas), ("accuracy", "trees")),
            ("Transparency", [*negotiations, *speed.charts(canvas)], ("negotiation", "speed")),
            ("Scale-up", scale_up.charts(canvas), ("scorecard", "costs")),
            ("Conditions compared", compare.forests(canvas, self.comparison), ("comparison",)),
        ]
        notes = {
            note: None for row in estimate(canvas.selection) if row.value is not None for note in row.notes
        }
        html = templates.get_template("report.html").render(
            page=canvas,
            study=self.view.study,
            tiles=overview.tiles(canvas),
            chapters=[
                (title, [chart for chart in charts if chart.points], keys) for title, charts, keys in chapters
            ],
            tables=self.tables,
            methods=self.methods,
            notes=notes,
            sentences=[
                self.comparison.sentence(row)
                for row in self.comparison.measured
                if row.metric in compare.HEADLINES
            ],
            styles="".join(
                (paths.STATIC / "css" / f"{name}.css").read_text("utf-8")
                for name in ("base", "figures", "report")
            ),
            plotly=read_asset("plotly.js").decode().replace("</script", r"<\/script"),
            script=(paths.STATIC / "js" / "charts.js").read_text("utf-8"),
        )
        return html.encode()

    def files(self) -> dict[str, bytes]:
        tables = self.tables.values()
        files = {
            "report.html": self.html(),
            "methods.txt": f"{self.methods}\n".encode(),
            "tables.md": "".join(map(typeset.markdown, tables)).encode(),
            "tables.tex": (
                "% \\usepackage{booktabs,longtable}\n" + "".join(map(typeset.latex, tables))
            ).encode(),
            "report.csv": b"".join(report_csv(self.view, ["condition"])),
            "compare.csv": b"".join(csv_chunks([self.comparison.frame()])),
        }
        for table in tables:
            frame = pl.DataFrame(table.rows, [heading or "Stage" for heading in table.headings], orient="row")
            files[f"table-{table.key}.csv"] = b"".join(csv_chunks([frame]))
        return files
