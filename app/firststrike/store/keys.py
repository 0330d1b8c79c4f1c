"""Named keys for viewing and labeling one study. Only their hashes are stored."""

import hashlib
import secrets
from typing import Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict

from firststrike.errors import NotFound
from firststrike.events.times import now
from firststrike.settings import Name
from firststrike.store import annotations, studies
from firststrike.store.studies import Study
from firststrike.store.tables import keys


class NewKey(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name
    role: Literal["viewer", "labeler"]


class Key(NamedTuple):
    id: int
    name: str
    role: str
    created: str


def digest(secret: str) -> str:
    """A plain hash is enough: a key is 192 random bits, not a password."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(connection: sa.Connection, study: Study, new: NewKey) -> tuple[Key, str]:
    """The key and its secret, which can't be shown again."""
    secret = f"fs{new.role[0]}_{secrets.token_hex(24)}"
    row = {
        "study_id": studies.lock(connection, study).id,
        "created": now(),
        "digest": digest(secret),
        **new.model_dump(),
    }
    connection.execute(keys.insert(), row)
    return every(connection, study)[-1], secret


def every(connection: sa.Connection, study: Study) -> list[Key]:
    return [Key._make(row) for row in annotations.rows(connection, study, keys, Key._fields)]


def revoke(connection: sa.Connection, study: Study, number: int) -> None:
    if not connection.execute(keys.delete().filter_by(study_id=study.id, id=number)).rowcount:
        raise NotFound("not_found", f"This study has no key number {number}.")


def holder(connection: sa.Connection, key_digest: str) -> tuple[Key, Study] | None:
    row = connection.execute(keys.select().filter_by(digest=key_digest)).one_or_none()
    study = row and studies.where(connection, id=row.study_id)
    return (Key(row.id, row.name, row.role, row.created), study) if row and study else None
