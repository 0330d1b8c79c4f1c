"""Every file that a study can be exported as. The API, the export page and the command all loop over `EXPORTS`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from firststrike.evaluation.measures import MEASURES
from firststrike.formats import trec
from firststrike.formats.csv_out import csv_chunks
from firststrike.reports.anonymity import anonymous_frame
from firststrike.reports.bundle import bundle
from firststrike.reports.events import event_lines
from firststrike.reports.table import Table, chunks
from firststrike.reports.tables import TABLES
from firststrike.reports.view import View

CSV = "text/csv; charset=utf-8"
_REPORT_COLUMNS = {
    "metric": "The measure's key, as under participants.csv. Any columns before it are the groups.",
    "value": "Empty where it can't be measured. Shares are 0 to 1.",
    "numerator": "Empty for a quantile.",
    "denominator": "For a quantile, how many values there are.",
    "low": "The lower end of the 95% interval, clustered by participant.",
    "high": "Its upper end.",
    "clusters": "How many participants, or threads without one, add to it.",
    "notes": "What could mislead.",
    "oracle_used": "labels or accepted.",
    "exclusions_applied": "How many exclusions were in force.",
    "top_n": "The n of the top-n measures.",
}


@dataclass(frozen=True)
class Export:
    name: str
    meaning: str
    content: Callable[[View], Iterator[bytes]]
    media_type: str = CSV


def report_frame(view: View, by: Sequence[str]) -> pl.DataFrame:
    by = list(dict.fromkeys(by))
    rows = view.rows(by)
    groups = {
        name: pl.Series([row.group[name] for row in rows], dtype=None if rows else pl.String) for name in by
    }
    figures = {
        name: pl.Series(
            [getattr(row, name) for row in rows], dtype=pl.Int64 if name == "clusters" else pl.Float64
        )
        for name in ("value", "numerator", "denominator", "low", "high", "clusters")
    }
    metrics = pl.Series([row.metric for row in rows], dtype=pl.String)
    notes = pl.Series([" ".join(row.notes) or None for row in rows], dtype=pl.String)
    frame = pl.DataFrame({**groups, "metric": metrics, **figures, "notes": notes})
    return frame.with_columns(**view.provenance, top_n=view.top_n)


def report_csv(view: View, by: Sequence[str] = (), *, bom: bool = True) -> Iterator[bytes]:
    return csv_chunks([report_frame(view, by)], bom=bom)


def _table_csv(table: Table, view: View) -> Iterator[bytes]:
    return csv_chunks(table.frames(view))


def _codebook(view: View) -> Iterator[bytes]:
    rows = [("report.csv", name, meaning) for name, meaning in _REPORT_COLUMNS.items()]
    for table in TABLES:
        rows.append((f"{table.name}.csv", "", table.meaning))
        rows += [(f"{table.name}.csv", column.name, column.meaning) for column in table.columns]
    rows += [("settings", name, str(value)) for name, value in view.selection.settings.model_dump().items()]
    rows += [("notes", "", note) for note in view.notes]
    return csv_chunks([pl.DataFrame(rows, ["file", "column", "meaning"], orient="row")])


def _trec_rows(view: View, rows: pl.Expr, *columns: str) -> Iterator[pl.DataFrame]:
    for chunk in chunks(view, view.selection.interactions):
        chosen = chunk.filter(rows).select(columns)
        yield anonymous_frame(chosen, view.study) if view.query.anonymous else chosen


def _trec_run(view: View) -> Iterator[bytes]:
    for chunk in _trec_rows(view, pl.col("offered").is_not_null(), "id", "condition", "candidates"):
        yield "".join(line for row in chunk.iter_rows() for line in trec.run_lines(*row)).encode()


def _trec_qrels(view: View) -> Iterator[bytes]:
    for chunk in _trec_rows(view, pl.col("oracle_size") > 0, "id", "right"):
        yield "".join(line for row in chunk.iter_rows() for line in trec.qrels_lines(*row)).encode()


EXPORTS = {
    export.name: export
    for export in (
        Export("report.csv", f"The {len(MEASURES)} measures, with intervals and notes.", report_csv),
        *(Export(f"{table.name}.csv", table.meaning, partial(_table_csv, table)) for table in TABLES),
        Export("codebook.csv", "What every column of these tables means, and the settings used.", _codebook),
        Export(
            "events.jsonl",
            "The events as stored, in order of arrival: the lossless form, excluded events and all.",
            event_lines,
            "application/x-ndjson",
        ),
        Export("run.trec", "The candidates as a TREC run, a topic an interaction.", _trec_run, "text/plain"),
        Export(
            "qrels.trec",
            "The right answers of the answerable interactions, as TREC judgments.",
            _trec_qrels,
            "text/plain",
        ),
        Export(
            "bundle.zip",
            "The whole study, whatever the filters. It imports elsewhere to identical numbers.",
            bundle,
            "application/zip",
        ),
    )
}
