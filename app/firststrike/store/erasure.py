"""Removes a participant for good, and keeps their events from coming back."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, Literal

import sqlalchemy as sa

from firststrike.errors import NotFound, quoted
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.model.events.tidy import storable
from firststrike.store import redaction, segments, tables
from firststrike.store.database import in_parts
from firststrike.store.rows import annotations, event_log, runs, studies
from firststrike.store.rows.problems import MAX_PAYLOAD_KEPT
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import events, owned_by, problems, tombstones

Mention = tuple[Literal["participant", "event"], str]
_NAMED = re.compile(r'"(participant|id|interaction)"\s*:\s*("(?:[^"\\]|\\.){0,1200}"|-?\d+)')


def mentions(payload: str) -> set[Mention]:
    """Whom an event names, even if it is broken JSON."""
    named: set[Mention] = set()
    for field, written in _NAMED.findall(payload):
        with suppress(ValueError):
            name = storable(str(json.loads(written)))
            named.add(("participant" if field == "participant" else "event", name))
    return named


def _digest(study: StoredStudy, mention: Mention) -> str:
    return hashlib.blake2b(":".join(mention).encode(), key=study.salt.encode(), digest_size=16).hexdigest()


def erased(connection: sa.Connection, study: StoredStudy, among: Iterable[Mention]) -> set[Mention]:
    """Those of the mentions that were erased from the study."""
    by_digest = {_digest(study, mention): mention for mention in set(among)}
    buried = sa.select(tombstones.c.digest).where(owned_by(tombstones, study.id))
    matches = (
        connection.scalars(buried.where(tombstones.c.digest.in_(part))) for part in in_parts(by_digest)
    )
    return {by_digest[digest] for digests in matches for digest in digests}


def bury(connection: sa.Connection, locked: StoredStudy, dead: Collection[Mention]) -> None:
    """Keeps a keyed hash of each, by which a resend is known."""
    new = set(dead) - erased(connection, locked, dead)
    for part in in_parts(_digest(locked, mention) for mention in new):
        # With RETURNING, SQLAlchemy sends many rows in one statement.
        rows = [{"study_id": locked.id, "digest": digest} for digest in part]
        connection.execute(tombstones.insert().returning(tombstones.c.study_id), rows)


def erase(connection: sa.Connection, locked: StoredStudy, participant: str) -> dict[str, int]:
    """How many records of each kind went. Erasing someone again is harmless.

    Rows are matched here and deleted by their keys. Given a subquery, PostgreSQL may run it again for every row.
    """
    name = storable(participant)
    ids = _their_events(connection, locked, name)
    event_ids = set(ids.values())
    dead: set[Mention] = {("participant", name), *(("event", event_id) for event_id in event_ids)}
    annotated = event_ids | _undone_ids_naming(connection, locked, name)
    counts = {
        "labels": _delete_about(connection, locked, tables.labels, annotated),
        "tags": _delete_about(connection, locked, tables.tags, annotated),
        "replay_results": _delete_results(connection, locked, annotated),
        "exclusions": annotations.remove(connection, locked, tables.exclusions, participant=name),
        "enrollments": annotations.remove(connection, locked, tables.enrollments, participant=name),
        "rejected": _delete(connection, problems.c.id, _their_problems(connection, locked, name, dead)),
        "events": _delete(connection, events.c.seq, ids, owned_by(events, locked.id)),
    }
    if not any(counts.values()) and not erased(connection, locked, dead):
        raise NotFound("no_such_participant", f"Nothing in this study names the participant {quoted(name)}.")
    segments.delete_holding(connection, locked, ids)
    counts["exclusions"] += redaction.clear_exclusions(connection, locked, name)
    redaction.redact(connection, locked, name)
    # The next trial must still work.
    bury(connection, locked, dead - {("participant", TRIAL_PARTICIPANT)})
    studies.note_removal(connection, locked, events=counts["events"])
    return counts


def _their_events(connection: sa.Connection, study: StoredStudy, name: str) -> dict[int, str]:
    """By seq, the ids of their events and of the feedback on those."""
    listed = sa.select(events.c.seq, events.c.id, events.c.interaction).where(owned_by(events, study.id))
    theirs = {row.seq: row.id for row in connection.execute(listed.where(events.c.participant == name))}
    their_ids = set(theirs.values()) | _their_rejected_ids(connection, study, name)
    # Feedback has no participant, so one that was sent with it is in its metadata.
    names_them = events.c.body.contains(
        f'"participant":{json.dumps(name, ensure_ascii=False)}', autoescape=True
    )
    feedback = listed.add_columns(sa.case((names_them, events.c.body)).label("body"))
    for row in connection.execute(feedback.where(events.c.interaction.is_not(None))):
        if row.interaction in their_ids or ("participant", name) in mentions(row.body or ""):
            theirs[row.seq] = row.id
    return theirs


def _their_rejected_ids(connection: sa.Connection, study: StoredStudy, name: str) -> set[str]:
    """Less any that a stored event has, which is then someone else's."""
    payloads = connection.scalars(sa.select(problems.c.payload).filter_by(study_id=study.id, kind="rejected"))
    theirs = (named for named in map(mentions, payloads) if ("participant", name) in named)
    ids = {value for named in theirs for kind, value in named if kind == "event"}
    return ids - event_log.find_ids(connection, study, ids)


def _undone_ids_naming(connection: sa.Connection, study: StoredStudy, name: str) -> set[str]:
    """Annotations outlast an import that is undone. Only its id then ties one to a person."""
    if not study.last_import:
        return set()
    pattern, ids = redaction.mentioning(name), set[str]()
    for table in (tables.labels, tables.tags, tables.run_results):
        named = connection.scalars(sa.select(table.c.interaction).where(owned_by(table, study.id)))
        ids.update(filter(pattern.search, named))
    return ids - event_log.find_ids(connection, study, ids)


def _delete(connection: sa.Connection, key: sa.Column[Any], values: Iterable[Any], *also: Any) -> int:
    deletion = key.table.delete().where(*also)
    return sum(connection.execute(deletion.where(key.in_(part))).rowcount for part in in_parts(values))


def _delete_about(
    connection: sa.Connection, study: StoredStudy, table: sa.Table, ids: Collection[str]
) -> int:
    rows = annotations.rows(connection, study, table, ("id", "interaction"))
    return _delete(connection, table.c.id, (number for number, interaction in rows if interaction in ids))


def _delete_results(connection: sa.Connection, study: StoredStudy, ids: Collection[str]) -> int:
    results = tables.run_results.c
    return sum(
        _delete(connection, results.interaction, ids, results.run_id == run.id)
        for run in runs.every(connection, study)
    )


def _their_problems(
    connection: sa.Connection, study: StoredStudy, name: str, dead: set[Mention]
) -> list[int]:
    kept = connection.execute(sa.select(problems.c.id, problems.c.payload).filter_by(study_id=study.id))
    return [number for number, payload in kept if _may_be_theirs(payload, name, dead)]


def _may_be_theirs(payload: str, name: str, dead: set[Mention]) -> bool:
    """Errs toward yes: the name may stand under a misspelt field, or past where the payload was cut."""
    named = mentions(payload)
    if named & dead:
        return True
    if any(kind == "participant" and other.casefold() != name.casefold() for kind, other in named):
        return False
    spellings = (json.dumps(name), json.dumps(name, ensure_ascii=False))
    return (
        len(payload) >= MAX_PAYLOAD_KEPT
        or any(text[:-1] in payload[-len(text) :] or text in payload for text in spellings)
        or redaction.mentioning(name).search(payload) is not None
    )
