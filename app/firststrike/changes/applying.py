"""The one way in which a route, a page's form or a command changes a study.

A change is a function that takes a connection and the locked study. Most are the store's own.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from firststrike.errors import BadInput
from firststrike.model.annotations import Exclusion, NewExclusion
from firststrike.model.dimensions import is_key
from firststrike.model.settings.study import Settings, parsed
from firststrike.store import erasure
from firststrike.store.cache import Cache
from firststrike.store.database import Connection, Database
from firststrike.store.rows import exclusions, studies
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
