"""Removes a participant for good, and keeps their events from coming back."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from pyroaring import BitMap

from firststrike.errors import NotFound, quoted
from firststrike.log.study_log import Tombstones
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.model.events.tidy import storable
from firststrike.store import made_files, redaction, tables
from firststrike.store.database import in_parts
from firststrike.store.rows import annotations, event_log, imports, problems, studies
from firststrike.store.rows.studies import StoredStudy, event_field
from firststrike.store.tables import events, owned_by, tombstones

Mention = tuple[Literal["participant", "respondent", "session", "event"], str]
_NAMED = re.compile(r'"(participant|session|id|interaction)"\s*:\s*("(?:[^"\\]|\\.){0,1200}"|-?\d+)')
# Each kind of annotation that is about one interaction, and the column that names it.
_ABOUT = {
    "labels": tables.labels.c.interaction,
    "tags": tables.tags.c.interaction,
    "replay_results": tables.run_results.c.interaction,
}


@dataclass(frozen=True)
class Erasure:
    """How many records of each kind were `erased`, and the participants who stay although their names are `similar`."""

    erased: dict[str, int]
    similar: list[str]


def mentions(payload: str) -> set[Mention]:
    """Whom an event names, even if it is broken JSON. Its session tells only if it names no participant."""
    named: set[Mention] = set()
    for field, written in _NAMED.findall(payload):
        with suppress(ValueError):
            name = storable(str(json.loads(written)))
            named.add((field if field in ("participant", "session") else "event", name))
    has_a_participant = any(kind == "participant" for kind, _ in named)
    return {mention for mention in named if not (has_a_participant and mention[0] == "session")}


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
    unburied = set(dead) - erased(connection, locked, dead)
    _insert(connection, locked, (_digest(locked, mention) for mention in unburied))


def _insert(connection: sa.Connection, locked: StoredStudy, digests: Iterable[str]) -> None:
    for part in in_parts(digests):
        # With RETURNING, SQLAlchemy sends many rows in one statement.
        rows = [{"study_id": locked.id, "digest": digest} for digest in part]
        connection.execute(tombstones.insert().returning(tombstones.c.study_id), rows)


def every_tombstone(connection: sa.Connection, study: StoredStudy) -> Tombstones | None:
    """None unless someone was erased."""
    digests = connection.scalars(sa.select(tombstones.c.digest).where(owned_by(tombstones, study.id)))
    return Tombstones(study.salt, buried) if (buried := sorted(digests)) else None


def adopt(connection: sa.Connection, locked: StoredStudy, brought: Tombstones) -> None:
    """Takes a bundle's tombstones, and so their key. A study's own, under another key, would be lost by that."""
    own = every_tombstone(connection, locked) or Tombstones(brought.key, [])
    if own.key == brought.key:
        studies.update(connection, locked, salt=brought.key, erasures=tables.studies.c.erasures + 1)
        _insert(connection, locked, set(brought.digests) - set(own.digests))


def erase(connection: sa.Connection, locked: StoredStudy, participant: str) -> Erasure:
    """Erasing someone again is harmless.

    Rows are matched here and deleted by their keys. Given a subquery, PostgreSQL may run it again for every row.
    """
    name = storable(participant)
    similar = _similar_names(connection, locked, name)
    sessions = _their_sessions(connection, locked, name)
    ids = _their_events(connection, locked, name, sessions)
    event_ids = set(ids.values())
    dead: set[Mention] = {("participant", name), *(("event", event_id) for event_id in event_ids)}
    dead.update(("session", session) for session in sessions)
    annotated = event_ids | _undone_ids_naming(connection, locked, name)
    kept = annotations.rows(
        connection, locked, tables.problems, ("id", "kind", "code", "is_set_aside", "payload")
    )
    rejected = [case for case in kept if _may_be_theirs(case.payload, name, dead, similar)]
    counts = {
        **delete_annotations(connection, locked, annotated),
        "exclusions": annotations.remove(connection, locked, tables.exclusions, participant=name)
        + annotations.remove_among(connection, locked, tables.exclusions.c.session, sessions),
        "enrollments": annotations.remove(connection, locked, tables.enrollments, participant=name),
        "rejected": problems.remove(connection, locked, rejected),
        "events": event_log.delete(connection, locked, BitMap(ids)),
        # A session such as 1 could be any number in a row.
        "refused_rows": made_files.drop_refused_rows(
            connection, locked, [name, *(s for s in sessions if len(s) > 3)]
        ),
    }
    if not (
        any(counts.values())
        or erased(connection, locked, dead)
        or made_files.copies(connection, locked, name)
    ):
        hint = f" Did you mean {quoted(similar[0])}?" if similar else ""
        raise NotFound(
            "no_such_participant", f"Nothing in this study names the participant {quoted(name)}.{hint}"
        )
    counts["files"] = made_files.delete(connection, locked, refused_rows_too=False)
    made_files.rename(connection, locked, redaction.mentioning(name))
    counts["exclusions"] += redaction.clear_exclusions(connection, locked, name)
    imports.release(connection, locked, ids)
    redaction.redact(connection, locked, name)
    # A survey's P07 was read as their p07, and must not come back once no p07 is left to read it as.
    if not similar and name != TRIAL_PARTICIPANT:
        dead.add(("respondent", name.casefold()))
    # The next trial must still work.
    bury(connection, locked, dead - {("participant", TRIAL_PARTICIPANT)})
    return Erasure(counts, similar)


def _similar_names(connection: sa.Connection, study: StoredStudy, name: str) -> list[str]:
    """Those of other participants that differ only in letter case or in the spaces around them."""
    named = (
        sa.select(table.c.participant).where(owned_by(table, study.id))
        for table in (events, tables.enrollments)
    )
    others = set(connection.scalars(sa.union(*named))) - {name, None}
    return sorted(other for other in others if other.strip().casefold() == name.strip().casefold())


def _their_sessions(connection: sa.Connection, study: StoredStudy, name: str) -> set[str]:
    """Less any that someone else has too, as when every person's first is called 1."""
    sessions = sa.select(event_field(connection, "session").as_string()).where(owned_by(events, study.id))
    theirs, others = (
        sessions.where(whose) for whose in (events.c.participant == name, events.c.participant != name)
    )
    return set(connection.scalars(sa.except_(theirs, others))) - {None}


def _their_events(
    connection: sa.Connection, study: StoredStudy, name: str, sessions: set[str]
) -> dict[int, str]:
    """By seq, the ids of their events, of those in their sessions, and of the feedback on either."""
    listed = sa.select(events.c.seq, events.c.id, events.c.interaction).where(owned_by(events, study.id))
    nobodys = listed.where(events.c.participant.is_(None))
    rows = [*connection.execute(listed.where(events.c.participant == name))]
    for part in in_parts(sessions):
        rows += connection.execute(nobodys.where(event_field(connection, "session").as_string().in_(part)))
    # Feedback may say whose an interaction is.
    for part in in_parts({row.interaction for row in rows if row.interaction}):
        rows += connection.execute(nobodys.where(events.c.id.in_(part)))
    theirs = {row.seq: row.id for row in rows}
    their_ids = set(theirs.values()) | _their_rejected_ids(connection, study, name)
    # Up to schema 0011, a participant that was sent with feedback went into its metadata.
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
    payloads = connection.scalars(
        sa.select(tables.problems.c.payload).filter_by(study_id=study.id, kind="rejected")
    )
    theirs = (named for named in map(mentions, payloads) if ("participant", name) in named)
    ids = {value for named in theirs for kind, value in named if kind == "event"}
    return ids - event_log.seqs_of(connection, study, ids).keys()


def _undone_ids_naming(connection: sa.Connection, study: StoredStudy, name: str) -> set[str]:
    """Annotations outlast an import that is undone. Only its id then ties one to a person."""
    if not study.last_import:
        return set()
    pattern, ids = redaction.mentioning(name), set[str]()
    for column in _ABOUT.values():
        named = connection.scalars(sa.select(column).where(owned_by(column.table, study.id)))
        ids.update(filter(pattern.search, named))
    return ids - event_log.seqs_of(connection, study, ids).keys()


def delete_annotations(connection: sa.Connection, study: StoredStudy, ids: Collection[str]) -> dict[str, int]:
    """Those of these interactions. Returns how many of each kind went."""
    return {kind: annotations.remove_among(connection, study, column, ids) for kind, column in _ABOUT.items()}


def delete_results(connection: sa.Connection, study: StoredStudy, ids: Collection[str]) -> None:
    """What replays made of these interactions."""
    annotations.remove_among(connection, study, tables.run_results.c.interaction, ids)


def _may_be_theirs(payload: str, name: str, dead: set[Mention], similar: Collection[str]) -> bool:
    """Errs toward yes: the name may stand under a misspelt field, or past where the payload was cut."""
    named = mentions(payload)
    if named & dead:
        return True
    people = (other for kind, other in named if kind == "participant")
    if any(other in similar or other.casefold() != name.casefold() for other in people):
        return False
    spellings = (json.dumps(name), json.dumps(name, ensure_ascii=False))
    return (
        len(payload) >= problems.MAX_PAYLOAD_KEPT
        or any(text[:-1] in payload[-len(text) :] or text in payload for text in spellings)
        or redaction.mentioning(name).search(payload) is not None
    )
