"""Opens a user's file: gzip unpacked, the encoding found, the size bounded."""

import codecs
import gzip
import io
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TextIO, cast

from firststrike.errors import BadInput, TooLarge

GZIP_MAGIC = b"\x1f\x8b"
MAX_FILE_BYTES = 16 * 1024**3
# Logs pack some tens to one. Deflate's best, which only a bomb reaches, is about 1,030 to 1.
MAX_PACKING_RATIO = 400
_RATIO_APPLIES_FROM = 100 * 1024**2
_BLOCK = 1 << 20
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark, or the zero bytes of unmarked UTF-16, gives away."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if len(head) >= 4 and head[1] == head[3] == 0 and head[0] and head[2]:
        return "utf-16-le"
    if len(head) >= 4 and head[0] == head[2] == 0 and head[1] and head[3]:
        return "utf-16-be"
    return None


def refuse_oversize(name: str, unpacked: int, packed: int, limit: int = MAX_FILE_BYTES) -> None:
    if unpacked > limit:
        raise TooLarge("too_large", f"{name} is over {limit / 1024**3:g} GB unpacked. Split it.")
    if unpacked > _RATIO_APPLIES_FROM and unpacked > packed * MAX_PACKING_RATIO:
        message = (
            f"{name} unpacks to over {MAX_PACKING_RATIO} times its size. Unpack it first if it is a log."
        )
        raise TooLarge("too_large", message)


def rereadable(path: Path, stack: ExitStack) -> Path:
    """The path itself or, since a pipe can be read only once, a copy that lasts until `stack` closes."""
    if not path.is_fifo():
        return path
    copy = Path(stack.enter_context(TemporaryDirectory()), "piped")
    with path.open("rb") as pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


@dataclass(frozen=True)
class Source:
    path: Path
    name: str

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as raw:
                packed = raw.peek(2)[:2] == GZIP_MAGIC
                yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if packed else raw
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise BadInput("bad_gzip", f"{self.name} is damaged or cut short: {error}.") from None
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise BadInput("unreadable_file", f"{self.name} can't be read: {error.strerror}.") from None

    def blocks(self) -> Iterator[bytes]:
        with self.open_bytes() as stream:
            packed, unpacked = self.path.stat().st_size, 0
            refuse_oversize(self.name, packed, packed)
            while block := stream.read(_BLOCK):
                unpacked += len(block)
                refuse_oversize(self.name, unpacked, packed)
                yield block

    def survey(self) -> "Survey":
        """Reads the whole file once: a byte that is not UTF-8 may be its last."""
        marked, size, lines = None, 0, 0
        utf8, holds_utf8 = codecs.getincrementaldecoder("utf-8")("ignore"), False
        decoded = 0
        for block in self.blocks():
            marked = marked if size else marked_encoding(block)
            size += len(block)
            lines += block.count(b"\n")
            text = utf8.decode(block)
            decoded += len(text) if text.isascii() else len(text.encode())
            holds_utf8 = holds_utf8 or not text.isascii()
        valid = decoded == size
        # Guessing libraries misread small cp1252 files, so the order is fixed. A file with real UTF-8 in
        # it stays UTF-8, and its stray bytes are replaced with a warning.
        return Survey(marked or ("utf-8" if valid or holds_utf8 else "cp1252"), lines)

    @contextmanager
    def open_text(self, encoding: str, newline: str | None = None) -> Iterator[TextIO]:
        errors = "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        try:
            with self.open_bytes() as stream:
                yield io.TextIOWrapper(stream, encoding, errors, newline)
        except UnicodeDecodeError as error:
            raise BadInput("bad_encoding", f"{self.name} is not valid {encoding}: {error.reason}.") from None


@dataclass(frozen=True)
class Survey:
    encoding: str
    lines: int
