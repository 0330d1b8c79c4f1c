"""The files beside the database that hold a study's data, and that an erasure or a deletion must reach.

They are refused rows, exports that were cut short, and the copies that were made before a migration.
"""

import json
import re
import secrets
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from firststrike.errors import Unavailable
from firststrike.store.rows import annotations
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import made_files

PARTIAL = ".partial"
# A quoted cell may hold line breaks.
_CSV_ROW = re.compile(r'(?:"[^"]*"|[^\n])*+\n?')
_AROUND_A_VALUE = r"[\\\"',;|:}\t\r\n\ufeff]"


def note(connection: sa.Connection, locked: StoredStudy, paths: Iterable[Path]) -> None:
    """Call it before they are written."""
    new = {path.absolute() for path in paths} - set(_noted(connection, locked))
    for path in new:
        connection.execute(made_files.insert(), {"study_id": locked.id, "path": json.dumps(str(path))})


def _noted(connection: sa.Connection, study: StoredStudy) -> list[Path]:
    return [Path(json.loads(path)) for (path,) in annotations.rows(connection, study, made_files, ["path"])]


@contextmanager
def _changing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{path} holds some of the data, and can't be changed: {error.strerror}. Delete it, and try again."
        raise Unavailable("file_in_the_way", message) from None


def drop_refused_rows(connection: sa.Connection, study: StoredStudy, values: Collection[str]) -> int:
    """Those with any of these as a whole value, in files that may have been saved again since. Returns how many."""
    spellings = {
        spelt for value in values for spelt in (value, value.replace('"', '""'), json.dumps(value)[1:-1])
    }
    either = "|".join(map(re.escape, spellings))
    has_one = re.compile(f"(?:^|{_AROUND_A_VALUE}) *(?:{either}) *(?:$|{_AROUND_A_VALUE})").search
    dropped = 0
    for path in _noted(connection, study):
        if path.suffix != PARTIAL and path.is_file():
            with _changing(path):
                text = path.read_bytes().decode(errors="surrogateescape")
                rows = _CSV_ROW.findall(text) if path.suffix == ".csv" else re.findall(".*\n?", text)
                kept = [row for row in rows if not has_one(row)]
                if len(kept) < len(rows):
                    path.write_bytes("".join(kept).encode(errors="surrogateescape"))
            dropped += len(rows) - len(kept)
    return dropped


def rename(connection: sa.Connection, locked: StoredStudy, name: re.Pattern[str]) -> None:
    """Takes a person's name out of those of the files, which may have other people's rows."""
    for path in _noted(connection, locked):
        if name.search(path.name):
            renamed = path.with_name(name.sub(f"erased-{secrets.token_hex(3)}", path.name))
            annotations.remove(connection, locked, made_files, path=json.dumps(str(path)))
            note(connection, locked, [renamed])
            with _changing(path), suppress(FileNotFoundError):
                path.rename(renamed)


def delete(connection: sa.Connection, study: StoredStudy, *, refused_rows_too: bool) -> int:
    """Returns how many files went."""
    noted = [path for path in _noted(connection, study) if refused_rows_too or path.suffix == PARTIAL]
    paths = [path for path in (*noted, *copies(connection, study)) if path.is_file()]
    for path in paths:
        with _changing(path):
            path.unlink()
    return len(paths)


def copies(connection: sa.Connection, study: StoredStudy, participant: str | None = None) -> list[Path]:
    """The copies of a SQLite database under earlier schemas that have the study, or this participant's events."""
    if connection.dialect.name != "sqlite":
        return []
    query = (
        "SELECT 1 FROM studies WHERE id = :study AND (:name IS NULL OR EXISTS "
        "(SELECT 1 FROM events WHERE study_id = :study AND participant = :name))"
    )

    def has_it(path: Path) -> bool:
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as copy:
                return bool(copy.execute(query, {"study": study.id, "name": participant}).fetchone())
        except sqlite3.DatabaseError:
            # One that was cut short may hold anything.
            return participant is None

    file = Path(str(connection.engine.url.database))
    is_a_copy = re.compile(rf"{re.escape(file.name)}\.schema-\d{{4}}(\.\d+\{PARTIAL})?").fullmatch
    return [path for path in file.parent.iterdir() if is_a_copy(path.name) and has_it(path)]
