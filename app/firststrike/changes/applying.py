"""The one way in which a route, a page's form or a command changes a study.

A change is a function that takes a connection and the locked study. Most are the store's own.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from firststrike.errors import BadInput
from firststrike.model.annotations import Exclusion, NewExclusion, Repertoire
from firststrike.model.dimensions import is_key
from firststrike.model.settings.study import Settings, parsed
from firststrike.store import erasure
from firststrike.store.cache import Cache
from firststrike.store.database import Connection, Database
from firststrike.store.rows import annotations, exclusions, studies
from firststrike.store.rows.studies import StoredStudy

P = ParamSpec("P")
Result = TypeVar("Result")
Change = Callable[Concatenate[Connection, StoredStudy, P], Result]
# From the settings as they are, those that are to change.
Edit = Callable[[Settings], Mapping[str, Any]]


def apply(
    database: Database, study: StoredStudy, change: Change[P, Result], *arguments: P.args, **options: P.kwargs
) -> Result:
    """Makes the change in one transaction, to the study as it is now."""
    with database.write() as connection:
        return change(connection, studies.lock(connection, study), *arguments, **options)


def edit_settings(connection: Connection, locked: StoredStudy, edit: Edit) -> None:
    """For a change that builds on a setting, such as one more item in a list."""
    studies.change_settings(connection, locked, edit(locked.settings))


def store_repertoire(connection: Connection, locked: StoredStudy, new: Repertoire) -> None:
    """Tools' definitions take the place of earlier ones. A table leaves the defaults as they are."""
    annotations.describe(connection, locked, new.descriptions)
    kept = {tool: its for tool, its in locked.settings.defaults.items() if tool not in new.defaults}
    declared = {tool: its for tool, its in new.defaults.items() if its}
    studies.change_settings(connection, locked, {"defaults": kept | declared})


def remove_repertoire(connection: Connection, locked: StoredStudy, old: Repertoire | None = None) -> None:
    """Those representations' descriptions and defaults, or else all."""
    annotations.forget_descriptions(connection, locked, old.descriptions if old else None)
    kept = {
        tool: its for tool, its in locked.settings.defaults.items() if old and tool not in old.descriptions
    }
    studies.change_settings(connection, locked, {"defaults": kept})


def excluding(cache: Cache, study: StoredStudy, fields: Mapping[str, Any]) -> Change[[], Exclusion]:
    """The change that adds this exclusion. Raises `BadInput`, for a mistyped key of the metadata too."""
    new = parsed(NewExclusion, fields)
    # Before the first interaction, any key may be planned for.
    if study.events and (keys := list(filter(is_key, new.where or ()))):
        log = cache.load(study).log
        if len(log.interactions):
            log.check_keys(keys)
    return partial(_exclude, new=new)


def _exclude(connection: Connection, locked: StoredStudy, new: NewExclusion) -> Exclusion:
    """It must not bring back an erased name, or make a twin that outlives a Lift."""
    if new.participant and erasure.erased(connection, locked, [("participant", new.participant)]):
        raise BadInput("erased", "That participant was erased, so there is nothing to exclude.")
    wanted = new.settled(timezone=locked.settings.timezone, created="")
    for old in exclusions.every(connection, locked):
        if replace(old, id=wanted.id, created="") == wanted:
            return old
    return exclusions.add(connection, locked, new)
