"""Interactions a chunk at a time, each with its stored events, for the fields that no column holds."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec
import numpy as np
import polars as pl

from firststrike.log.study_log import Archive
from firststrike.reports.exports.table import chunks

_Shape = TypeVar("_Shape")
_MOST_ROWS_HELD = 300_000


def with_stored(
    archive: Archive, interactions: pl.DataFrame, shape: type[_Shape]
) -> Iterator[tuple[pl.DataFrame, list[_Shape]]]:
    """The events are read in that shape.

    Many rows wait on disk, since a live study's next log would otherwise be in memory beside this one. So the caller
    must not hold the log either, as a generator would.
    """
    waiting = chunks(interactions)
    return _read(archive, _by_way_of_disk(waiting) if len(interactions) > _MOST_ROWS_HELD else waiting, shape)


def _by_way_of_disk(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    with tempfile.TemporaryFile() as file:
        # No loop, whose last frame would stay behind and hold the whole log.
        sizes = [file.write(_packed(frame)) for frame in frames]
        file.seek(0)
        for size in sizes:
            yield pl.read_ipc(file.read(size))


def _packed(frame: pl.DataFrame) -> bytes:
    content = io.BytesIO()
    # Copied first, since writing a slice of lists takes as long as writing all of them.
    frame[np.arange(len(frame))].write_ipc(content, compression="lz4")
    return content.getvalue()


def _read(
    archive: Archive, frames: Iterable[pl.DataFrame], shape: type[_Shape]
) -> Iterator[tuple[pl.DataFrame, list[_Shape]]]:
    """Reading takes a third of an export's time, so a thread does it one chunk ahead."""
    decode = msgspec.json.Decoder(shape).decode
    with ThreadPoolExecutor(1, "export") as thread:
        begun = ((chunk, thread.submit(archive.bodies, chunk["seq"].to_list())) for chunk in frames)
        chunk, bodies = next(begun)
        for coming in begun:
            yield chunk, list(map(decode, bodies.result().values()))
            chunk, bodies = coming
        yield chunk, list(map(decode, bodies.result().values()))
