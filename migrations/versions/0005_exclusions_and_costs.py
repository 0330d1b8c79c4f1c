"""Exclusions, and the log of development costs."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    exclusions = [sa.Column(name, sa.Text) for name in ("participant", "session", "start", "end")]
    exclusions += [sa.Column(name, sa.Text, nullable=False) for name in ("reason", "created")]
    costs = (
        sa.Column("date", sa.Text, nullable=False),
        sa.Column("condition", sa.Text),
        sa.Column("hours", sa.Double, nullable=False),
        sa.Column("representations", sa.Integer, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
    )
    for name, columns in (("exclusions", exclusions), ("costs", costs)):
        op.create_table(
            name,
            sa.Column("id", sa.Integer, primary_key=True),
            sa.Column(
                "study_id", sa.Integer, sa.ForeignKey("studies.id", ondelete="CASCADE"), nullable=False
            ),
            *columns,
        )
        op.create_index(f"ix_{name}_study_id", name, ["study_id"])
