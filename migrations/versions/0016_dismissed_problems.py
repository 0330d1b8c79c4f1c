"""Problems can be set aside, and a rejected event has a sign by which its mended copy finds it."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("problems", sa.Column("sign", sa.Text))
    op.add_column(
        "problems", sa.Column("is_set_aside", sa.Boolean, nullable=False, server_default=sa.false())
    )
    connection = op.get_bind()
    rejected = connection.execute(sa.text("SELECT id, field, payload FROM problems WHERE kind = 'rejected'"))
    update = sa.text("UPDATE problems SET sign = :sign WHERE id = :id")
    for number, fault, payload in rejected.all():
        if sign := _sign(payload, fault):
            connection.execute(update, {"sign": sign, "id": number})


def _sign(payload: str, fault: str | None) -> str | None:
    """As `changes/mending.py` makes it, for an event with a sound id or text."""
    try:
        sent = dict(json.loads(payload))
    except (ValueError, TypeError, RecursionError):
        return None
    for field in ("id", "text"):
        if field != fault and type(sent.get(field)) in (str, int) and sent[field] != "":
            return f"{field}:{str(sent[field])[:200]!a}"
    return None
