"""Opens a user's file: gzip unpacked, the encoding found, the size bounded. How it begins tells its format."""

import gzip
import hashlib
import io
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple, TextIO, cast

from firststrike.errors import BadInput, TooLarge, quoted
from firststrike.lazy import cached_property

GZIP_MAGIC = b"\x1f\x8b"
MAX_FILE_BYTES = 16 * 1024**3
# Logs pack some tens to one. Deflate's best, which only a bomb reaches, is about 1,030 to 1.
MAX_PACKING_RATIO = 400
_RATIO_APPLIES_FROM = 100 * 1024**2
# chardet looks at no more than 200,000 bytes, so a sample of two of these fits.
_BLOCK = 1 << 16
_ZIP_MAGIC, _OLD_EXCEL_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_TABLE_NAMES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
# A string, with its colon if it is a key; a brace that begins a line; any other brace.
_JSON_TOKEN = re.compile(r'"((?:[^"\\\n]|\\.)*+)"?(\s*:)?|^(\{)|[{}]', re.M)


def refuse_oversize(name: str, unpacked: int, packed: int, limit: int = MAX_FILE_BYTES) -> None:
    """Raises `TooLarge` past the limit, or for what can only be a decompression bomb."""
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


def check_encoding(name: str | None) -> None:
    """Raises `BadInput` unless it is an encoding of text, or None."""
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        message = f"{quoted(name)} is not an encoding, such as utf-8, windows-1252 or gbk."
        raise BadInput("bad_option", message) from None


class Scan(NamedTuple):
    """What one pass over a file finds. `sample` begins at its first block that is not plain ASCII, if any."""

    fingerprint: str
    lines: int
    sample: bytes


@dataclass(frozen=True)
class Source:
    """A user's file: where it is, what the user calls it, and its encoding if they said."""

    path: Path
    name: str
    told_encoding: str | None = None

    def __post_init__(self) -> None:
        check_encoding(self.told_encoding)

    @property
    def stem(self) -> str:
        """Its name without folders or extensions."""
        file_name = re.split(r"[/\\]", self.name.rstrip("/"))[-1]
        return file_name.removesuffix(".gz").rsplit(".", 1)[0]

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        """The content, unpacked if it is gzipped."""
        try:
            with self.path.open("rb") as raw:
                packed = raw.peek(2)[:2] == GZIP_MAGIC
                yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if packed else raw
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise BadInput("bad_gzip", f"{self.name} is damaged or cut short: {error}.") from None
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise BadInput("unreadable_file", f"{self.name} can't be read: {error.strerror}.") from None

    @cached_property
    def scan(self) -> Scan:
        """Reads the whole file once, within the size limits."""
        digest, lines, sample = hashlib.sha256(), 0, b""
        with self.open_bytes() as stream:
            packed, unpacked = self.path.stat().st_size, 0
            refuse_oversize(self.name, packed, packed)
            while block := stream.read(_BLOCK):
                unpacked += len(block)
                refuse_oversize(self.name, unpacked, packed)
                digest.update(block)
                lines += block.count(b"\n")
                if sample.isascii():
                    sample = block
                elif len(sample) <= _BLOCK:
                    # The first such character may straddle two blocks.
                    sample += block
        return Scan(digest.hexdigest(), lines, sample)

    @property
    def fingerprint(self) -> str:
        """A hash of its content. A folder has none."""
        return "" if self.path.is_dir() else self.scan.fingerprint

    @cached_property
    def encoding(self) -> str:
        """The one that the user named, or else chardet's guess. It has none for text with control characters."""
        if self.told_encoding:
            return self.told_encoding.lower()
        import chardet

        guess = chardet.detect(self.scan.sample, encoding_era=chardet.EncodingEra.MODERN_WEB)
        return (guess["encoding"] or "utf-8").lower()

    @property
    def encoding_shown(self) -> str:
        """As people know it."""
        return "utf-8" if self.encoding in ("ascii", "utf-8-sig") else self.encoding

    @contextmanager
    def open_text(self, newline: str | None = None) -> Iterator[TextIO]:
        """Bytes that don't decode become lone surrogates, which validation replaces with a warning."""
        errors = "surrogatepass" if self.encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        try:
            with self.open_bytes() as stream:
                yield io.TextIOWrapper(stream, self.encoding, errors, newline)
        except UnicodeError as error:
            raise BadInput("bad_encoding", f"{self.name} is not valid {self.encoding}: {error}.") from None

    @cached_property
    def is_zip(self) -> bool:
        """As a workbook is. Refuses an old Excel file, which no reader takes."""
        with self.open_bytes() as stream:
            magic = stream.read(4)
        if magic == _OLD_EXCEL_MAGIC:
            message = f"{self.name} is an old or encrypted Excel file. Save it as xlsx or CSV."
            raise BadInput("old_workbook", message)
        return magic == _ZIP_MAGIC

    @cached_property
    def start(self) -> str:
        """The beginning of its text. A folder or a zip file has none."""
        if self.path.is_dir() or self.is_zip:
            return ""
        with self.open_text() as text:
            return text.read(_BLOCK).lstrip("\ufeff")

    @cached_property
    def first_lines(self) -> list[str]:
        """Three that are neither blank nor comments. None of a table by name, whose first cell might be anything."""
        lines = [line for line in map(str.strip, self.start.splitlines()) if line and line[0] != "#"]
        return [] if self.name.lower().endswith(_TABLE_NAMES) else lines[:3]

    @cached_property
    def keys(self) -> set[str]:
        """Those of its first JSON objects, but not of the objects inside them. The last may be cut off."""
        keys, depth = set(), 0
        is_json = any(line.startswith(("[", "{")) for line in self.first_lines)
        for token in _JSON_TOKEN.finditer(self.start if is_json else ""):
            key, colon, begins_a_line = token.groups()
            if key is None:
                depth = 1 if begins_a_line else depth + (1 if token[0] == "{" else -1)
            elif colon and depth == 1:
                keys.add(key)
        return keys
