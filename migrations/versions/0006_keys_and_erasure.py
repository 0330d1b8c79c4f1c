"""Named keys, and what an erasure leaves behind to keep its events out."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("erasures", "erased_events"):
        op.add_column("studies", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "keys",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("study_id", sa.Integer, sa.ForeignKey("studies.id", ondelete="CASCADE"), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "role", "created")),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
    )
    op.create_index("ix_keys_study_id", "keys", ["study_id"])
    op.create_table(
        "tombstones",
        sa.Column("study_id", sa.Integer, sa.ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True),
    )
