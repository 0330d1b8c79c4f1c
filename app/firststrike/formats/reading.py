"""Tells what kind of file a source is, by its content, and opens it as events."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from firststrike.errors import BadInput, quoted
from firststrike.formats.json_events import read_stream
from firststrike.formats.sources import Source, marked_encoding
from firststrike.formats.spreadsheet import grids, headings
from firststrike.formats.spreadsheet.grids import Grid, Row, as_text
from firststrike.formats.spreadsheet.headings import Column
from firststrike.formats.spreadsheet.loose_json import LooseJson
from firststrike.formats.spreadsheet.options import Options
from firststrike.formats.spreadsheet.records import Records
from firststrike.formats.trec import QRELS_LINE, RUN_LINE, trec_events
from firststrike.formats.tree_events import tree_events
from firststrike.formats.tree_files import Treebank

Kind = Literal["json", "table", "workbook", "run", "qrels", "trees"]
_TABLE_NAMES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")


class Sent(NamedTuple):
    """An event from a file, where it stands there, and its row if the file is a table."""

    place: str
    event: Any
    row: Row | None = None


@dataclass
class Reading:
    """`columns` and `notes` are complete once `events` has been gone through. `size` is in lines, if known."""

    name: str
    description: str
    events: Callable[[], Iterator[Sent]]
    columns: Callable[[], Sequence[Column]] = list
    notes: list[str] = field(default_factory=list)
    size: int = 0
    records: Records | None = None


def kind_of(source: Source) -> Kind:
    if source.path.is_dir():
        return "trees"
    with source.open_bytes() as stream:
        head = stream.read(1 << 16)
    if head.startswith(b"PK\x03\x04"):
        return "workbook"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput(
            "old_workbook", f"{source.name} is an old or encrypted Excel file. Save it as xlsx or CSV."
        )
    text = head.decode(marked_encoding(head) or "utf-8", "replace")
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")][:3]
    if not lines or source.name.lower().endswith(_TABLE_NAMES):
        return "table"
    if (
        lines[0][0] in "[{"
        or any(line.startswith('{"') for line in lines[1:])
        or ".json" in source.name.lower()[-10:]
    ):
        return "json"
    if re.match(r"\(\s*[^\s(),;]*\s*(\(|$)", lines[0]):
        return "trees"
    return "run" if RUN_LINE.fullmatch(lines[0]) else "qrels" if QRELS_LINE.fullmatch(lines[0]) else "table"


def open_files(
    sources: Sequence[Source],
    options: Options,
    *,
    qrels: Source | None = None,
    gold: Source | None = None,
    n_best: bool = False,
) -> Iterator[Reading]:
    """Among the sources, a qrels file judges the runs, and the first file of trees is the gold one."""
    kinds = [(source, "trees" if gold else "run" if qrels else kind_of(source)) for source in sources]
    judgments = [source for source, kind in kinds if kind == "qrels"]
    trees = [source for source, kind in kinds if kind == "trees"]
    if judgments and (len(judgments) > 1 or not any(kind == "run" for _, kind in kinds)):
        raise BadInput(
            "bad_trec", f"{judgments[0].name} holds TREC judgments. Give one such file, with its runs."
        )
    if gold is None and trees:
        gold = next(
            (source for source in trees if re.search(r"gold|\.gld", source.path.name, re.I)), trees[0]
        )
        if len(trees) == 1:
            raise BadInput(
                "bad_trees", f"{gold.name} holds trees. Give the gold trees and a parser's together."
            )
        kinds.remove((gold, "trees"))
    for source, kind in kinds:
        if kind == "run":
            yield _trec(source, qrels or next(iter(judgments), None))
        elif kind == "trees" and gold:
            yield _trees(gold, source, n_best)
        elif kind == "json":
            yield _json(source, options)
        elif kind != "qrels":
            yield _table(source, options)


def _trec(run: Source, qrels: Source | None) -> Reading:
    description = f"a TREC run, judged by {qrels.name}" if qrels else "a TREC run, with no judgments"
    return Reading(run.name, description, lambda: (Sent(*found) for found in trec_events(run, qrels)))


def _trees(gold: Source, test: Source, n_best: bool) -> Reading:
    banks = Treebank(gold.path, name=gold.name), Treebank(test.path, n_best=n_best, name=test.name)
    condition = re.split(r"[/\\]", test.name.rstrip("/"))[-1].removesuffix(".gz").rsplit(".", 1)[0]
    return Reading(
        test.name,
        f"a parser's trees, against the gold ones in {gold.name}",
        lambda: (Sent(*found) for found in tree_events(*banks, condition)),
        size=banks[0].sentences,
    )


def _json(source: Source, options: Options) -> Reading:
    survey, loose = source.survey(), LooseJson(options)

    def events() -> Iterator[Sent]:
        with source.open_text(survey.encoding) as stream:
            for line, value in read_stream(stream):
                for place, event in loose.events(value, f"{source.name}, line {line}"):
                    yield Sent(place, event)

    description = f"JSON in {survey.encoding.removesuffix('-sig')}"
    return Reading(source.name, description, events, lambda: list(loose.columns.values()), size=survey.lines)


def open_grid(source: Source, options: Options, fields: Sequence[str] = headings.EVENT_FIELDS) -> Grid:
    def score(names: Sequence[str]) -> int:
        found = (headings.recognize(name[:200], options.mapping, fields) for name in names)
        return len(
            {
                column.heading
                for column in found
                if column.field != headings.METADATA or column.how == "as told"
            }
        )

    if kind_of(source) == "workbook":
        return grids.workbook_grid(source, score, options.sheet)
    return grids.text_grid(source, score)


def _table(source: Source, options: Options) -> Reading:
    records = Records(source.name, open_grid(source, options), options)

    def events() -> Iterator[Sent]:
        told = {column.heading for column in records.columns if column.how.startswith("as told")}
        if len(told) < len(options.mapping):
            unused = [
                name
                for name in options.mapping
                if not any(headings.recognize(h, {name: "ignore"}).field == "ignore" for h in told)
            ]
            records.notes += [f"--map names {quoted(name)}, which is not a column here." for name in unused]
        records.survey()
        if not records.has("text") and not records.has("type"):
            found = ", ".join(quoted(heading, 30) for heading in records.grid.headings[:20])
            message = (
                f"{source.name} has no column for the text, only {found}. Name it with --map COLUMN=text."
            )
            raise BadInput("no_text_column", message)
        misfit = (
            records.grid.headings.index("misfit_rank") if "misfit_rank" in records.grid.headings else None
        )
        for row, event in records:
            yield (sent := Sent(f"{source.name}, row {row.number}", event, row))
            if (
                misfit is not None
                and isinstance(event, dict)
                and (rank := "".join(map(as_text, row.cells[misfit:][:1]))).isdecimal()
            ):
                # Only feedback can carry a rank that doesn't fit, so that is how our export of one comes back.
                same = {name: event.get(name) for name in ("time", "accepted")}
                yield sent._replace(
                    event={
                        "type": "feedback",
                        "interaction": event.get("id"),
                        "accepted_rank": int(rank),
                        **same,
                    }
                )

    grid = records.grid
    return Reading(
        source.name, grid.description, events, lambda: records.columns, records.notes, grid.size, records
    )
