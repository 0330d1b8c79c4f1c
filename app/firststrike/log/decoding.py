"""Turns stored events into one flat table, as a segment holds it. Nothing here depends on a study's settings.

Polars reads the JSON, without Python's lock. Only an event with nested parts goes through Python first, which
projects those onto plain keys: they may have any shape, and hold what Polars can't read, such as a huge integer.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import polars as pl

from firststrike.log import metadata, schema
from firststrike.log.derived.tree_columns import study_reader, tree_counts
from firststrike.model.dimensions import as_text, metadata_values
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.model.slots import as_offered, frame_of
from firststrike.trees.brackets import TreeReader

# Decoded events are kept in the database. Raise this whenever the same event would decode to other values.
DECODING_VERSION = 7
# Reading JSON takes some twenty times its size in memory.
_CHARACTERS_AT_ONCE = 1_000_000
# An event whose JSON has none of these keys has no nested parts.
_MAY_BE_NESTED = 'slots":|"metadata":|"oracle_tree":|"answers":'
_PROJECTED = pl.Struct(
    {
        "seq": pl.Int64,
        "type": pl.String,
        "is_retrieval": pl.Boolean,
        **{field.name: schema.with_coding(schema.HELD_AS[field.kind]) for field in schema.HELD_FIELDS},
        **{column.name: schema.with_coding(column.dtype) for column in (*schema.FRAMES, *schema.TREES)},
        "candidates": pl.List(pl.Struct({"id": pl.String, "score": pl.Float64})),
        "answers": pl.List(pl.Struct({"sent_item": pl.String, "sent_value": pl.String})),
        **dict.fromkeys((metadata.NAMES, metadata.VALUES), pl.List(pl.String)),
    }
)
COLUMNS = (*_PROJECTED.to_schema(), "top_score", "stored_bytes", "candidate_count")


def decode(pieces: Iterable[str]) -> pl.DataFrame:
    """A row for each stored event in pieces of JSON Lines that give `seq` too. Names are still text."""
    return pl.concat(map(_decoded, _batches(pieces)))


def _batches(pieces: Iterable[str]) -> Iterator[list[str]]:
    """At least one, so that a table of no events still has its columns."""
    batch: list[str] = []
    size = 0
    for piece in pieces:
        if size > _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
        batch.append(piece)
        size += len(piece)
    yield batch


def _decoded(pieces: list[str]) -> pl.DataFrame:
    lines = pl.Series(pieces, dtype=pl.String).str.split("\n").explode(empty_as_null=False)
    sizes = lines.str.len_bytes().cast(pl.Int32)
    nested = lines.str.contains(_MAY_BE_NESTED).arg_true()
    if len(nested):
        reader = study_reader()
        lines.scatter(nested, [_projected(line, reader) for line in lines[nested].to_list()])
    # On lists of objects this is four times as fast as `read_ndjson`.
    events = lines.str.json_decode(_PROJECTED).struct.unnest()
    candidates = pl.col("candidates")
    events = events.with_columns(
        pl.col("oracle").list.unique(maintain_order=True),
        candidates.list.eval(pl.element().struct.field("id")),
        top_score=candidates.list.first().struct.field("score"),
        stored_bytes=sizes,
    )
    return events.with_columns(candidate_count=candidates.list.n_unique().cast(pl.Int16)).sort("seq")


def _projected(line: str, reader: TreeReader) -> str:
    """The event's JSON, with the keys of `_PROJECTED` in the place of its slots, trees, answers and metadata."""
    event: dict[str, Any] = msgspec.json.decode(line)
    if "oracle_slots" in event:
        event["oracle_slots"] = frame_of(event["oracle_slots"], event.get("oracle", ()))
    if "accepted_slots" in event:
        event["accepted_slots"] = frame_of(event["accepted_slots"], [event.get("accepted", "")])
    offered = [as_offered(each.pop("slots", None), each["id"]) for each in event.get("candidates", ())]
    if offered.count(None) < len(offered):
        event["candidate_slots"] = list(map(frame_of, offered))
    if "oracle_tree" in event and "candidates" in event:
        event |= tree_counts(reader, event)
    if "answers" in event:
        given = event["answers"].items()
        event["answers"] = [{"sent_item": item, "sent_value": as_text(answer)} for item, answer in given]
    logged = event.pop("metadata", None)
    if logged and event["type"] != "feedback" and event.get("participant") != TRIAL_PARTICIPANT:
        values = dict(metadata_values(logged))
        if (operation := logged.get("operation")) in ("retrieval", "model call"):
            event["is_retrieval"] = operation == "retrieval"
        event[metadata.NAMES], event[metadata.VALUES] = list(values), list(values.values())
    return msgspec.json.encode(event).decode()
