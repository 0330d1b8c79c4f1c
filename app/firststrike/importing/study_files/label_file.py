"""Reads labels from a table or a JSON file."""

from dataclasses import replace

from firststrike.errors import BadInput
from firststrike.importing.amendments import amended
from firststrike.importing.options import Options
from firststrike.importing.reader import Sent
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.table_file import open_table
from firststrike.importing.tables.reading import read_table

_WHAT_IS_LABELED = ("id", "interaction", "text", "situation")
_FIELDS = (*_WHAT_IS_LABELED, "oracle", "oracle_slots", "labeler", "status", "role", "time", "sampled")


def read_labels(source: Source, options: Options, *, labeler: str | None) -> list[Sent]:
    """Each as the API takes it. Rows that nobody filled in are passed over; `labeler` is for those that name none."""
    table = replace(open_table(source, options, fields=_FIELDS), is_sparse=True)
    labels = []
    for sent in amended(read_table(table, options, fields=_FIELDS)).events():
        record = sent.event
        if isinstance(record, dict):
            if "oracle" not in record and "status" not in record:
                continue
            record = {"labeler": labeler, "interaction": record.pop("id", None)} | record
            record.pop("metadata", None)
            if status := record.get("status"):
                record["status"] = str(status).replace("can't", "cannot").replace(" ", "_")
        labels.append(Sent(sent.place, record))
    if not labels:
        message = f"{source.name} has no labels. It needs a column oracle, or --map COLUMN=oracle."
        raise BadInput("no_labels", message)
    return labels
