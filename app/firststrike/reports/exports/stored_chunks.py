"""Interactions a chunk at a time, each with the JSON of the fields that only its stored events have."""

import io
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import polars as pl

from firststrike.evaluation.log.stored_json import json_fields
from firststrike.evaluation.log.study_log import Archive
from firststrike.reports.exports.table import chunks

_CHUNKS_AHEAD = 2
_MOST_ROWS_HELD = 300_000


def chunks_with_json(
    archive: Archive, interactions: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Many rows wait on disk, since a live study's next log would otherwise be in memory beside this one."""
    waiting = chunks(interactions)
    return _with_json(archive, _by_way_of_disk(waiting) if len(interactions) > _MOST_ROWS_HELD else waiting)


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


def _with_json(
    archive: Archive, frames: Iterable[pl.DataFrame]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Fetching the JSON takes most of an export's time, so threads do it ahead."""
    waiting: deque[tuple[pl.DataFrame, Future[pl.DataFrame]]] = deque()
    with ThreadPoolExecutor(_CHUNKS_AHEAD, "export") as threads:
        for chunk in frames:
            waiting.append((chunk, threads.submit(_fetched, archive, chunk["seq"].to_list())))
            if len(waiting) > _CHUNKS_AHEAD:
                oldest, fields = waiting.popleft()
                yield oldest, fields.result()
        for chunk, fields in waiting:
            yield chunk, fields.result()


def _fetched(archive: Archive, seqs: list[int]) -> pl.DataFrame:
    return json_fields(archive.bodies(seqs).values())
