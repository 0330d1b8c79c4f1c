"""Removes a participant, an import or a whole study, for good."""

from firststrike.changes.applying import apply
from firststrike.store import erasure, made_files, upkeep
from firststrike.store.cache import Cache
from firststrike.store.database import Connection
from firststrike.store.erasure import Erasure
from firststrike.store.rows import imports, studies
from firststrike.store.rows.studies import StoredStudy


def erase_participant(cache: Cache, study: StoredStudy, participant: str) -> Erasure:
    """From the tables, this process's memory and every file that we manage."""
    erased = apply(cache.database, study, erasure.erase, participant)
    cache.forget(study)
    upkeep.purge(cache.database)
    return erased


def undo_import(cache: Cache, study: StoredStudy, number: int) -> int:
    """Returns how many events went. They are purged as an erasure's are, since that could no longer find them."""
    removed = apply(cache.database, study, imports.undo, number)
    cache.forget(study)
    upkeep.purge(cache.database, insists=False)
    return removed


def delete_study(cache: Cache, study: StoredStudy) -> int:
    """Returns how many files went with it. Its log is never loaded, so no study is too large to delete."""
    files = apply(cache.database, study, _delete)
    cache.forget(study)
    upkeep.purge(cache.database)
    return files


def _delete(connection: Connection, locked: StoredStudy) -> int:
    files = made_files.delete(connection, locked, refused_rows_too=True)
    studies.delete(connection, locked)
    return files
