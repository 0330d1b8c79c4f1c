"""Marks the events that exclusions leave out."""

from collections.abc import Collection, Sequence
from datetime import datetime

import polars as pl
from polars import col

from firststrike.log.dimension_values import can_compute, dimension_values, one_of
from firststrike.log.metadata import MetadataSource, with_metadata
from firststrike.model.annotations import Exclusion
from firststrike.model.dimensions import is_key


def with_exclusions(
    events: pl.DataFrame,
    exclusions: Sequence[Exclusion],
    metadata: MetadataSource,
    *,
    about: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Adds `excluded`. Ratings and answers are `about` the interactions, and go if all that they speak of went."""
    if not exclusions:
        return events.with_columns(excluded=False)
    keys = keys_of(exclusions)
    fields = with_metadata(events, metadata, keys)
    tests = []
    if about is not None:
        # A key that only interactions have is like the situation: it doesn't match a rating or an answer itself.
        fields = fields.drop(key for key in keys if not fields[key].count())
        tests = [_all_excluded(events, about, who) for who in (["participant"], ["participant", "condition"])]
    tests += (matches_exclusion(exclusion, fields.columns) for exclusion in exclusions)
    return events.with_columns(fields.with_columns(excluded=pl.any_horizontal(tests))["excluded"])


def _all_excluded(responses: pl.DataFrame, interactions: pl.DataFrame, who: list[str]) -> pl.Expr:
    gone = interactions.group_by(who).agg(col("excluded").all())
    placed = responses.select(who).join(gone, on=who, how="left", maintain_order="left")
    return pl.lit(placed["excluded"].fill_null(False))


def keys_of(exclusions: Sequence[Exclusion]) -> set[str]:
    """The keys of the metadata, and the items, that they go by."""
    return {name for exclusion in exclusions for name in exclusion.where if is_key(name)}


def matches_exclusion(exclusion: Exclusion, columns: Collection[str]) -> pl.Expr:
    """True for the events that match all that the exclusion says. Ratings match none that names a situation."""
    names = {"participant": exclusion.participant, "session": exclusion.session}
    tests = [col(column).is_in([name]) for column, name in names.items() if name is not None]
    for name, allowed in exclusion.allowed.items():
        values = dimension_values(name)
        tests.append(one_of(values, allowed) if can_compute(values, columns) else pl.lit(False))
    if exclusion.start:
        tests.append(col("time") >= datetime.fromisoformat(exclusion.start))
    if exclusion.end:
        tests.append(col("time") < datetime.fromisoformat(exclusion.end))
    return pl.all_horizontal(tests).fill_null(False)
