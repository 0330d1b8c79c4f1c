"""The tidy tables as frames: lists are lists, names are strings, and each key of the metadata is a column."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
import polars as pl
import polars.selectors as cs

from firststrike.analysis.analysis import Analysis
from firststrike.log.derived.slot_columns import as_lists
from firststrike.reports.exports import tidy
from firststrike.reports.exports.table import TidyTable

_MOST_METADATA_COLUMNS = 500
_CANDIDATES = msgspec.json.Decoder(list[tidy.Offer])


def interactions(analysis: Analysis) -> pl.DataFrame:
    """`candidates` holds the ids, and `scores` their scores, and `slots` their slots as JSON. Trees are left out."""
    frame = whole(tidy.INTERACTIONS, analysis)
    lists = [cell and _CANDIDATES.decode(cell) for cell in frame["candidates"]]
    frame = frame.with_columns(
        pl.col("oracle", "right_ids").str.json_decode(pl.List(pl.String)),
        candidates=as_lists(offers and [offer.id for offer in offers] for offers in lists),
        scores=as_lists((offers and [offer.score for offer in offers] for offers in lists), pl.Float64),
        slots=as_lists(map(_slots_as_json, lists)),
    )
    return frame.drop("metadata", "oracle_tree").with_columns(_metadata_columns(frame["metadata"]))


def negotiations(analysis: Analysis, attempts: pl.DataFrame) -> pl.DataFrame:
    """Each with the metadata of its first attempt. `attempts` is what `interactions` gave."""
    metadata = attempts.select("id", cs.starts_with("metadata."))
    return whole(tidy.NEGOTIATIONS, analysis).join(metadata, on="id", how="left", maintain_order="left")


def whole(table: TidyTable, analysis: Analysis) -> pl.DataFrame:
    """In one frame, with times in UTC."""
    return pl.concat(table.frames(analysis)).with_columns(
        (cs.categorical() | cs.enum()).cast(pl.String),
        cs.by_name("time", "started", require_all=False).str.to_datetime(
            "%Y-%m-%dT%H:%M:%S%.f%:z", time_unit="us", time_zone="UTC"
        ),
    )


def _slots_as_json(offers: list[tidy.Offer] | None) -> list[str | None] | None:
    slots = [str(offer.slots, "utf-8") or None for offer in offers or ()]
    return slots if any(slots) else None


def _metadata_columns(cells: pl.Series) -> list[pl.Series]:
    rows = [dict(_flattened("metadata", json.loads(cell))) if cell else {} for cell in cells]
    uses = Counter(name for row in rows for name in row)
    if len(uses) > _MOST_METADATA_COLUMNS:
        message = (
            f"The metadata has {len(uses):,} keys. Only the {_MOST_METADATA_COLUMNS} commonest are columns."
        )
        warnings.warn(message, stacklevel=5)
    names = sorted(name for name, _ in uses.most_common(_MOST_METADATA_COLUMNS))
    return [_column(name, [row.get(name) for row in rows]) for name in names]


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(f"{name}.{key}", item)
    else:
        yield name, value


def _column(name: str, values: list[Any]) -> pl.Series:
    """Of the values' own type. Where they have several, each is written as text, in JSON's spelling."""
    are_lists = all(isinstance(value, list | None) for value in values)
    items = [item for value in values for item in value or ()] if are_lists else values
    dtype = _shared_type(items)
    if dtype is None:
        texts = [
            value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
            for value in values
        ]
        return pl.Series(name, texts, pl.String)
    return pl.Series(name, values, pl.List(dtype) if are_lists else dtype, strict=False)


def _shared_type(values: list[Any]) -> pl.DataType | None:
    kinds = {type(value) for value in values if value is not None}
    if any(type(value) is int and abs(value) >= 2**63 for value in values):
        return None
    if kinds == {int, float}:
        return pl.Float64()
    types = {str: pl.String(), bool: pl.Boolean(), int: pl.Int64(), float: pl.Float64()}
    return types.get(kinds.pop()) if len(kinds) == 1 else None
