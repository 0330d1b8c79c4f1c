"""The metadata as dimensions. No key is a column of the log until something asks for it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from threading import Lock
from typing import Protocol

import polars as pl
from cachetools import LRUCache
from polars import col

from firststrike.log.schema import new_coding

# A decoded event has its metadata as two lists: the dimensions, and their values.
NAMES, VALUES = "metadata_names", "metadata_values"
COLUMNS = ("seq", NAMES, VALUES)
KEYS_HELD = 40
# Given the `seq` to begin after and some of `COLUMNS`, it gives those of the decoded events, in order of arrival.
ReadMetadata = Callable[[int, Sequence[str]], Iterable[pl.DataFrame]]


class MetadataSource(Protocol):
    """Where a log's metadata comes from."""

    def names(self) -> Sequence[str]:
        """The dimensions that any event but feedback has, the commonest first."""

    def columns(self, names: Collection[str]) -> Mapping[str, pl.Series]:
        """Each dimension's values, with that of an event at the place of its `seq`."""


def with_metadata(frame: pl.DataFrame, source: MetadataSource, names: Collection[str]) -> pl.DataFrame:
    """The events with a column for each of these dimensions."""
    missing = [name for name in names if name not in frame.columns]
    if not missing:
        return frame
    columns = source.columns(missing)
    return frame.with_columns(columns[name].gather(frame["seq"]).alias(name) for name in missing)


class HeldMetadata:
    """The keys of one study that were asked for lately. It outlives a log, so new events only extend them.

    Its methods are those of `MetadataSource`, for the events up to `last_seq`.

    Attributes:
        size: About how many bytes it takes.
    """

    def __init__(self) -> None:
        self.size = 0
        self._uses: Counter[str] = Counter()
        self._names: list[str] = []
        self._counted = 0
        self._columns = LRUCache[str, pl.Series](KEYS_HELD)
        self._lock = Lock()

    def names(self, read: ReadMetadata, last_seq: int) -> Sequence[str]:
        """Counts the uses of each name in the events that are new."""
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

    def columns(self, read: ReadMetadata, last_seq: int, names: Collection[str]) -> dict[str, pl.Series]:
        """Reads only what it lacks of them."""
        with self._lock:
            # No event has the seq 0. Each key has its own coding, which is freed with it.
            columns = {name: self._columns.get(name, pl.Series([None], dtype=new_coding())) for name in names}
            if behind := {name: column for name, column in columns.items() if len(column) <= last_seq}:
                columns |= _extended(behind, read, last_seq)
                self._columns.update(columns)
                self.size = sum(int(column.estimated_size()) for column in self._columns.values())
            return columns


def _extended(columns: Mapping[str, pl.Series], read: ReadMetadata, last_seq: int) -> dict[str, pl.Series]:
    grown = {
        name: pl.concat([column, column.clear(last_seq + 1 - len(column))], rechunk=True)
        for name, column in columns.items()
    }
    for events in read(min(map(len, columns.values())) - 1, COLUMNS):
        pairs = events.drop_nulls().explode(NAMES, VALUES, empty_as_null=False)
        wanted = pairs.filter(col(NAMES).is_in(list(columns)))
        for (name,), given in wanted.partition_by(NAMES, as_dict=True).items():
            grown[name].scatter(given["seq"], given[VALUES].cast(grown[name].dtype))
    return grown
