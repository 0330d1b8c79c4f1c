"""Writes a zip file as a stream."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any


class _Outlet(io.RawIOBase):
    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, content: Any) -> int:
        self.held += content
        return len(content)

    def take(self) -> bytes:
        taken, self.held = bytes(self.held), bytearray()
        return taken


def zip_chunks(members: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    """From each member's name and content. Only one piece is in memory at a time."""
    outlet = _Outlet()
    with zipfile.ZipFile(outlet, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, chunks in members:
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)
                    yield outlet.take()
    yield outlet.take()
