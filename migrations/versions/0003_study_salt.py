"""Gives each study a secret with which names are hashed."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("studies", sa.Column("salt", sa.Text, nullable=False, server_default=""))
    connection = op.get_bind()
    for study in connection.scalars(sa.text("SELECT id FROM studies")).all():
        salted = sa.text("UPDATE studies SET salt = :salt WHERE id = :id")
        connection.execute(salted, {"salt": secrets.token_hex(16), "id": study})
