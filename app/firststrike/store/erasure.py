"""Removes a participant for good, and keeps their events from coming back."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable
from typing import Literal

import sqlalchemy as sa

from firststrike.errors import NotFound, quoted
from firststrike.events.tidy import storable
from firststrike.store import annotations, segments, studies, tables
from firststrike.store.problems import MAX_PAYLOAD_KEPT
from firststrike.store.studies import Study
from firststrike.store.tables import events, problems, tombstones

Mention = tuple[Literal["participant", "event"], str]
_NAMED = re.compile(r'"(participant|id|interaction)"\s*:\s*("(?:[^"\\]|\\.){0,1200}"|-?\d+)')
_AT_ONCE = 5000


def mentions(payload: str) -> set[Mention]:
    """Whom an event names, even if it is broken JSON."""
    found: set[Mention] = set()
    for field, written in _NAMED.findall(payload):
        try:
            found.add(
                ("participant" if field == "participant" else "event", storable(str(json.loads(written))))
            )
        except ValueError:
            continue
    return found


def _digest(study: Study, mention: Mention) -> str:
    return hashlib.blake2b(":".join(mention).encode(), key=study.salt.encode(), digest_size=16).hexdigest()


def erased(connection: sa.Connection, study: Study, among: Iterable[Mention]) -> set[Mention]:
    by_digest = {_digest(study, mention): mention for mention in set(among)}
    digests, own = list(by_digest), sa.select(tombstones.c.digest).filter_by(study_id=study.id)
    return {
        by_digest[digest]
        for start in range(0, len(digests), _AT_ONCE)
        for digest in connection.scalars(
            own.where(tombstones.c.digest.in_(digests[start : start + _AT_ONCE]))
        )
    }


def bury(connection: sa.Connection, locked: Study, dead: Collection[Mention]) -> None:
    if new := set(dead) - erased(connection, locked, dead):
        connection.execute(
            tombstones.insert(), [{"study_id": locked.id, "digest": _digest(locked, m)} for m in new]
        )


def erase(connection: sa.Connection, study: Study, participant: str) -> dict[str, int]:
    """How many records of each kind went. Erasing someone again is harmless."""
    locked, name = studies.lock(connection, study), storable(participant)
    own_events = sa.select(events.c.id).filter_by(study_id=locked.id, participant=name)
    theirs = sa.or_(events.c.participant == name, events.c.interaction.in_(own_events))
    ids = connection.scalars(sa.select(events.c.id).filter_by(study_id=locked.id).where(theirs))
    dead: set[Mention] = {("participant", name), *(("event", found) for found in ids)}
    own_runs = tables.run_results.c.run_id.in_(sa.select(tables.runs.c.id).filter_by(study_id=locked.id))
    deletions = {
        "labels": tables.labels.delete()
        .filter_by(study_id=locked.id)
        .where(tables.labels.c.interaction.in_(own_events)),
        "tags": tables.tags.delete()
        .filter_by(study_id=locked.id)
        .where(tables.tags.c.interaction.in_(own_events)),
        "replay_results": tables.run_results.delete().where(
            own_runs, tables.run_results.c.interaction.in_(own_events)
        ),
        "exclusions": tables.exclusions.delete().filter_by(study_id=locked.id, participant=name),
        "rejected": problems.delete().where(
            problems.c.id.in_(_their_problems(connection, locked, name, dead))
        ),
        "events": events.delete().filter_by(study_id=locked.id).where(theirs),
    }
    segments.delete_holding(connection, locked, theirs)
    counts = {kind: connection.execute(statement).rowcount for kind, statement in deletions.items()}
    if not any(counts.values()) and not erased(connection, locked, dead):
        raise NotFound("no_such_participant", f"Nothing in this study names the participant {quoted(name)}.")
    bury(connection, locked, dead)
    studies.update(
        connection,
        locked,
        erasures=locked.erasures + 1,
        erased_events=locked.erased_events + counts["events"],
    )
    annotations.touch(connection, locked)
    return counts


def _their_problems(connection: sa.Connection, study: Study, name: str, dead: set[Mention]) -> list[int]:
    """Errs toward deleting: the name may stand under a misspelt field, or past where a payload was cut."""
    spellings = (json.dumps(name), json.dumps(name, ensure_ascii=False))
    kept = connection.execute(sa.select(problems.c.id, problems.c.payload).filter_by(study_id=study.id))
    return [
        number
        for number, payload in kept
        if len(payload) >= MAX_PAYLOAD_KEPT
        or any(text[:-1] in payload[-len(text) :] or text in payload for text in spellings)
        or mentions(payload) & dead
    ]
