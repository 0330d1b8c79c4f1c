"""Every file that a study can be exported as. The API, the export page and the command all loop over `EXPORTS`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.bases import ANSWERABLE, LOGGED
from firststrike.reports.document import trec_lines
from firststrike.reports.document.csv_file import csv_chunks
from firststrike.reports.exports.bundle import bundle, event_lines
from firststrike.reports.exports.result_files import report_csv
from firststrike.reports.exports.table import PROVENANCE, TOP_N, TidyTable, chunks
from firststrike.reports.exports.tidy import TABLES
from firststrike.reports.words.wording import EVIDENCE

CSV = "text/csv; charset=utf-8"
_REPORT_COLUMNS = {
    "metric": "The measure's key, as under participants.csv. Any columns before it are the groups.",
    "value": "Empty where it can't be measured. Shares are 0 to 1.",
    "numerator": "Empty for a quantile.",
    "denominator": "For a quantile, how many values there are.",
    "low": "The lower end of the 95% interval, clustered by participant.",
    "high": "Its upper end.",
    "clusters": "How many participants, or else sessions, negotiations or inputs, add to it.",
    "notes": "What could mislead.",
    "df": "The interval's degrees of freedom.",
    "effective_clusters": "How many people who each did the same amount the value is worth.",
    "per_person": "Where a few people supply most of the data, the mean of each person's own value.",
    "per_person_low": "The lower end of its 95% interval.",
    "per_person_high": "Its upper end.",
    "evidence": "What its right answers rest on. "
    + "; ".join(f"{kind}: {words}" for kind, words in EVIDENCE.items())
    + ".",
    "sampled": "How many inputs were drawn at random and labeled. With the evidence sample, the sums are estimates.",
    **{column.name: column.meaning for column in (TOP_N, *PROVENANCE)},
}
# About how many lines the long files have.
_LINES: dict[str, Callable[[Analysis], int]] = {
    "interactions.csv": lambda analysis: len(analysis.sample.interactions),
    "negotiations.csv": lambda analysis: int(analysis.sample.interactions["opens_negotiation"].sum()),
    "candidates.csv": lambda analysis: int(analysis.sample.interactions["candidate_count"].sum()),
    "run.trec": lambda analysis: int(analysis.sample.interactions["candidate_count"].sum()),
    "qrels.trec": lambda analysis: int(analysis.sample.interactions["right_count"].sum()),
    "events.jsonl": lambda analysis: len(analysis.sample.interactions) + len(analysis.log.feedback),
}
# Given a title and a total, it shows a bar for as long as its block lasts.
ShowProgress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True)
class Export:
    """A file: its name, what it holds, and how it is made piece by piece."""

    name: str
    meaning: str
    content: Callable[[Analysis], Iterator[bytes]]
    media_type: str = CSV

    def with_progress(self, analysis: Analysis, show: ShowProgress) -> Iterator[bytes]:
        """Its content. `show` is told how many lines there will be, and gives the function that counts them."""
        lines = _LINES[self.name](analysis) if self.name in _LINES else 0
        return _counted(self.content(analysis), show(f"Writing {self.name}", lines))


def _counted(content: Iterator[bytes], bar: AbstractContextManager[Callable[[int], None]]) -> Iterator[bytes]:
    """Apart from `with_progress`, which as a generator would hold the analysis to the end."""
    with bar as advance:
        for chunk in content:
            advance(chunk.count(b"\n"))
            yield chunk


def _table_csv(table: TidyTable, analysis: Analysis) -> Iterator[bytes]:
    return csv_chunks(table.frames(analysis))


def _codebook(analysis: Analysis) -> Iterator[bytes]:
    rows = [("report.csv", name, meaning) for name, meaning in _REPORT_COLUMNS.items()]
    for table in TABLES:
        rows.append((f"{table.name}.csv", "", table.meaning))
        rows += [(f"{table.name}.csv", column.name, column.meaning) for column in table.columns_for(analysis)]
    used = analysis.settings.model_dump() | {"oracle": analysis.oracle}
    rows += [("settings", name, str(value)) for name, value in used.items()]
    rows += [("notes", "", note.text) for note in analysis.notes]
    return csv_chunks([pl.DataFrame(rows, ["file", "column", "meaning"], orient="row")])


def _trec_run(analysis: Analysis) -> Iterator[bytes]:
    for chunk in chunks(analysis.sample.interactions):
        rows = chunk.filter(LOGGED.rows).select("id", "condition", "candidates").iter_rows()
        yield "".join(line for row in rows for line in trec_lines.run_lines(*row)).encode()


def _trec_qrels(analysis: Analysis) -> Iterator[bytes]:
    for chunk in chunks(analysis.sample.interactions):
        rows = chunk.filter(ANSWERABLE.rows).select("id", "right_ids").iter_rows()
        yield "".join(line for row in rows for line in trec_lines.qrels_lines(*row)).encode()


EXPORTS = {
    export.name: export
    for export in (
        Export("report.csv", "Every measure, with intervals and notes.", report_csv),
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
