"""Reads labels from a table or a JSON file."""

from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from firststrike.errors import BadInput, quoted
from firststrike.importing.amendments import amended
from firststrike.importing.options import Options
from firststrike.importing.reader import Sent
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.table_file import open_table
from firststrike.importing.tables.headings import OF_LABELS
from firststrike.importing.tables.reading import read_table

_WHAT_IS_LABELED = ("id", "interaction", "text", "situation")
_FIELDS = (*_WHAT_IS_LABELED, "oracle", "oracle_slots", "oracle_calls", "time", *OF_LABELS)
# People type these where they mean that no id fits, or that they can't tell.
_NO_IDS = {
    "none",
    "n/a",
    "na",
    "?",
    "-",
    "out of scope",
    "cannot_judge",
    "cannot judge",
    "can't judge",
    "skip",
}


def read_labels(source: Source, options: Options, *, labeler: str | None, known: Set[str]) -> list[Sent]:
    """Each as the API takes it. Rows that nobody filled in are passed over; `labeler` is for those that name none."""
    table = replace(open_table(source, options, fields=_FIELDS), is_sparse=True)
    labels, spellings = [], {name.casefold(): name for name in sorted(known)}
    for sent in amended(read_table(table, options, fields=_FIELDS)).events():
        record = sent.event
        if isinstance(record, dict):
            if "oracle" not in record and "status" not in record:
                continue
            record = {"labeler": labeler, "interaction": record.pop("id", None)} | record
            record.pop("metadata", None)
            if isinstance(ids := record.get("oracle"), list):
                record["oracle"] = [_as_known(name, known, spellings, sent.place) for name in ids]
            if status := record.get("status"):
                record["status"] = str(status).replace("can't", "cannot").replace(" ", "_")
        labels.append(Sent(sent.place, record))
    if not labels:
        message = f"{source.name} has no labels. It needs a column oracle, or --map COLUMN=oracle."
        raise BadInput("no_labels", message)
    return labels


def _as_known(name: Any, known: Set[str], spellings: Mapping[str, str], place: str) -> Any:
    """An id as the study spells it. A spreadsheet may have given it a capital."""
    if not isinstance(name, str) or name in known:
        return name
    if name.casefold() in _NO_IDS - spellings.keys():
        advice = "Write [] if no id fits, or cannot_judge in a column status."
        raise BadInput("bad_rows", f"Nothing was stored. {place}: {quoted(name)} is not an id. {advice}")
    return spellings.get(name.casefold(), name)
