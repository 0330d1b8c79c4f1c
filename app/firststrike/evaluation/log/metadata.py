"""The metadata as dimensions. No key is a column of the log until something asks for it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from threading import Lock
from typing import Protocol

import polars as pl
from polars import col
from pydantic_core import from_json, to_json

from firststrike.evaluation.log.stored_json import are_simple, simple_pairs
from firststrike.events.dimensions import METADATA, metadata_values
from firststrike.events.schema import TRIAL_PARTICIPANT

AS_JSON, NAMES, VALUES = "metadata_json", "metadata_names", "metadata_values"
FLAT_COLUMNS = ("seq", NAMES, VALUES)
KEYS_HELD = 40
_LISTS = pl.Struct({NAMES: pl.List(pl.String), VALUES: pl.List(pl.String)})
# Given the `seq` to begin after and some columns, it gives those of the flattened events, in order of arrival.
Read = Callable[[int, Sequence[str]], Iterable[pl.DataFrame]]


class MetadataSource(Protocol):
    """Where a log's metadata comes from."""

    def names(self) -> Sequence[str]:
        """The dimensions that any event but feedback has, the commonest first."""

    def columns(self, names: Collection[str]) -> Mapping[str, pl.Series]:
        """Each dimension's values, with that of an event at the place of its `seq`."""


def flattened(decoded: pl.DataFrame) -> pl.DataFrame:
    """Decoded events with two lists in place of the JSON of their metadata: its dimensions, and their values."""
    is_counted = (col("type") != "feedback") & col("participant").ne_missing(TRIAL_PARTICIPANT)
    events = decoded.with_columns(pl.when(is_counted).then(AS_JSON))
    # Many events have the very same metadata.
    texts = events[AS_JSON].drop_nulls().unique()
    is_simple = are_simple(texts)
    found = pl.concat([_simple_lists(texts.filter(is_simple)), _parsed_lists(texts.filter(~is_simple))])
    return events.join(found, on=AS_JSON, how="left", maintain_order="left").drop(AS_JSON)


def _simple_lists(texts: pl.Series) -> pl.DataFrame:
    """Gives what `_parsed_lists` would, several times as fast."""
    pairs, pair = simple_pairs(texts), pl.element().struct
    return texts.to_frame().with_columns(
        pairs.list.eval(METADATA + pair.field("name")).alias(NAMES),
        pairs.list.eval(pair.field("value")).alias(VALUES),
    )


def _parsed_lists(texts: pl.Series) -> pl.DataFrame:
    # Polars reads lists from JSON many times as fast as from Python.
    lists = pl.Series([_as_two_lists(text) for text in texts.to_list()], dtype=pl.String)
    return texts.to_frame().hstack(lists.str.json_decode(_LISTS).struct.unnest())


def _as_two_lists(text: str) -> str:
    values = dict(metadata_values(from_json(text)))
    return to_json({NAMES: list(values), VALUES: list(values.values())}).decode()


def with_metadata(frame: pl.DataFrame, source: MetadataSource, names: Collection[str]) -> pl.DataFrame:
    """The events with a column for each of these dimensions."""
    missing = [name for name in names if name not in frame.columns]
    if not missing:
        return frame
    columns = source.columns(missing)
    return frame.with_columns(columns[name].gather(frame["seq"]).alias(name) for name in missing)


class HeldMetadata:
    """The keys of one study that were asked for lately. It outlives a log, so new events only extend them."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()
        self._names: list[str] = []
        self._counted = 0
        self._columns: dict[str, pl.Series] = {}
        self._lock = Lock()

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        return sum(int(column.estimated_size()) for column in list(self._columns.values()))

    def names(self, read: Read, last_seq: int) -> Sequence[str]:
        """See `MetadataSource`."""
        with self._lock:
            if self._counted < last_seq:
                new: Counter[str] = Counter()
                for events in read(self._counted, [NAMES]):
                    names = events[NAMES].explode(empty_as_null=False, keep_nulls=False)
                    new.update(dict(names.value_counts().iter_rows()))
                self._uses.update(new)
                self._names = sorted(self._uses, key=lambda name: (-self._uses[name], name))
                self._counted = last_seq
            return self._names

    def columns(self, read: Read, last_seq: int, names: Collection[str]) -> dict[str, pl.Series]:
        """See `MetadataSource`."""
        with self._lock:
            found = {name: self._columns.get(name, _no_events()) for name in names}
            if behind := {name: column for name, column in found.items() if len(column) <= last_seq}:
                found |= _extended(behind, read, last_seq)
            others = [(name, column) for name, column in self._columns.items() if name not in found]
            self._columns = dict([*others, *found.items()][-KEYS_HELD:])
            return found


def _no_events() -> pl.Series:
    """No event has the seq 0. Each key has its own coding, which is freed with it."""
    return pl.Series([None], dtype=pl.Categorical(pl.Categories.random()))


def _extended(columns: Mapping[str, pl.Series], read: Read, last_seq: int) -> dict[str, pl.Series]:
    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in columns}
    for events in read(min(map(len, columns.values())) - 1, FLAT_COLUMNS):
        pairs = events.drop_nulls().explode(NAMES, VALUES, empty_as_null=False)
        wanted = pairs.filter(col(NAMES).is_in(list(columns)))
        for (name,), own in wanted.partition_by(NAMES, as_dict=True).items():
            parts[name].append(own.select("seq", col(VALUES).cast(columns[name].dtype)))
    extended = {}
    for name, column in columns.items():
        seqs = pl.int_range(len(column), last_seq + 1, eager=True).to_frame("seq")
        new = column.clear(len(seqs))
        if parts[name]:
            new = seqs.join(pl.concat(parts[name]), on="seq", how="left", maintain_order="left")[VALUES]
        extended[name] = pl.concat([column, new], rechunk=True)
    return extended


class Metadata:
    """A `MetadataSource` for the events up to `last_seq`."""

    def __init__(self, held: HeldMetadata, read: Read, last_seq: int) -> None:
        self._held, self._read, self._last_seq = held, read, last_seq

    def names(self) -> Sequence[str]:
        """See `MetadataSource`."""
        return self._held.names(self._read, self._last_seq)

    def columns(self, names: Collection[str]) -> Mapping[str, pl.Series]:
        """See `MetadataSource`."""
        return self._held.columns(self._read, self._last_seq, names)
