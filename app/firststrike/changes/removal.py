"""Removes a participant, an import or a whole study, for good."""

from contextlib import suppress

from firststrike.changes.applying import apply
from firststrike.errors import Unavailable
from firststrike.store import erasure, upkeep
from firststrike.store.cache import Cache
from firststrike.store.rows import imports, studies
from firststrike.store.rows.studies import StoredStudy


def erase_participant(cache: Cache, study: StoredStudy, participant: str) -> dict[str, int]:
    """From the tables, this process's memory and SQLite's files. Returns how many records of each kind went."""
    counts = apply(cache.database, study, erasure.erase, participant)
    cache.forget(study)
    upkeep.purge(cache.database)
    return counts


def undo_import(cache: Cache, study: StoredStudy, number: int) -> int:
    """Returns how many events went. They are purged as an erasure's are, since it could no longer find them."""
    removed = apply(cache.database, study, imports.undo, number)
    cache.forget(study)
    # The import is undone, even if a long reader keeps old copies in the log for now.
    with suppress(Unavailable):
        upkeep.purge(cache.database)
    return removed


def delete_study(cache: Cache, study: StoredStudy) -> None:
    """With all its events and annotations. Its log is never loaded, so no study is too large to delete."""
    with cache.database.write() as connection:
        studies.delete(connection, study)
    cache.forget(study)
