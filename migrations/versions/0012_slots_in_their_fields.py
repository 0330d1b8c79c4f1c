"""Slots that were kept in an event's metadata move to their own fields. From now on, metadata is only metadata."""

import sqlalchemy as sa
from alembic import op
from pydantic_core import from_json, to_json

from firststrike.model.old_formats import with_slots_in_their_fields

revision = "0012"
down_revision = "0011"

_NEXT = sa.text(
    """
    SELECT study_id, seq, body FROM events
    WHERE (study_id, seq) > (:study_id, :seq) AND body LIKE :pattern
    ORDER BY study_id, seq LIMIT 1000
    """
).bindparams(pattern='%"metadata":%slots":%')
_REWRITE = sa.text("UPDATE events SET body = :body WHERE study_id = :study_id AND seq = :seq")


def upgrade() -> None:
    connection = op.get_bind()
    place = {"study_id": 0, "seq": 0}
    while rows := connection.execute(_NEXT, place).all():
        for study_id, seq, body in rows:
            place = {"study_id": study_id, "seq": seq}
            stored = from_json(body)
            if (moved := with_slots_in_their_fields(stored)) is not stored:
                connection.execute(_REWRITE, place | {"body": to_json(moved).decode()})
