"""Named keys for viewing and labeling one study. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass, replace
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict

from firststrike.errors import NotFound
from firststrike.log.anonymity import pseudonym
from firststrike.log.clock import NO_TIME
from firststrike.model.events.fields import Privacy
from firststrike.model.settings.texts import Name
from firststrike.model.times import now
from firststrike.store.rows import annotations, studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import keys

_SHOWN = ("id", "name", "role", "created")


class NewKey(BaseModel):
    """Whose key it is, and what it may do."""

    model_config = ConfigDict(extra="forbid")

    name: Name
    role: Literal["viewer", "labeler"]


@dataclass(frozen=True)
class Key:
    """A person's key, without its secret."""

    id: int
    name: str
    role: str
    created: str


@dataclass(frozen=True)
class IssuedKey(Key):
    """A new key with its secret, which can't be shown again."""

    key: str


def digest(secret: str) -> str:
    """A plain hash is enough: a key holds at least 128 random bits, not a password."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(
    connection: sa.Connection, study: StoredStudy, new: NewKey, *, seed: str | None = None
) -> IssuedKey:
    """Only the hash of its secret is stored."""
    secret = _secret(study, new, seed or secrets.token_hex(24))
    row = {"study_id": study.id, "created": now(), "digest": digest(secret)}
    connection.execute(keys.insert(), row | new.model_dump())
    return IssuedKey(**vars(every(connection, study)[-1]), key=secret)


def issued_from(connection: sa.Connection, study: StoredStudy, new: NewKey, *, seed: str) -> IssuedKey | None:
    """The key that was issued from this seed, unless it has been revoked. A form sent twice must show it twice."""
    secret = _secret(study, new, seed)
    held = holder(connection, digest(secret))
    return IssuedKey(**vars(held[0]), key=secret) if held else None


def _secret(study: StoredStudy, new: NewKey, seed: str) -> str:
    content = f"{seed} {new.role} {new.name}".encode(errors="replace")
    return f"fs{new.role[0]}_{hashlib.blake2b(content, key=study.salt.encode(), digest_size=24).hexdigest()}"


def every(connection: sa.Connection, study: StoredStudy, *, anonymous: bool = False) -> list[Key]:
    """Oldest first. With `anonymous`, holders go by the pseudonyms that their labels have."""
    issued = [Key(*row) for row in annotations.rows(connection, study, keys, _SHOWN)]
    if anonymous:
        return [
            replace(key, name=pseudonym(key.name, Privacy.LABELER, study.salt), created=NO_TIME)
            for key in issued
        ]
    return issued


def revoke(connection: sa.Connection, study: StoredStudy, number: int) -> None:
    """Raises `NotFound` if there is no such key."""
    if not connection.execute(keys.delete().filter_by(study_id=study.id, id=number)).rowcount:
        raise NotFound("not_found", f"This study has no key number {number}.")


def holder(connection: sa.Connection, key_digest: str) -> tuple[Key, StoredStudy] | None:
    """The key with this hash, and its study."""
    row = connection.execute(keys.select().filter_by(digest=key_digest)).one_or_none()
    study = row and studies.where(connection, id=row.study_id)
    return (Key(row.id, row.name, row.role, row.created), study) if row and study else None
