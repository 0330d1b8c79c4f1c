"""Labels, the repertoire's descriptions, failure tags and replayed runs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _owned(name: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("study_id", sa.Integer, sa.ForeignKey("studies.id", ondelete="CASCADE"), nullable=False),
        *columns,
    )
    op.create_index(f"ix_{name}_study_id", name, ["study_id"])


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def upgrade() -> None:
    op.add_column("studies", sa.Column("annotations", sa.BigInteger, nullable=False, server_default="0"))
    _owned("labels", *_texts("interaction", "labeler", "oracle", "status", "role", "time"))
    _owned("repertoire", *_texts("representation", "description"))
    _owned("tags", *_texts("interaction", "tag"))
    _owned("runs", *_texts("name", "parser", "created"))
    op.create_table(
        "run_results",
        sa.Column("run_id", sa.Integer, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("interaction", sa.Text, primary_key=True),
        sa.Column("candidates", sa.Text, nullable=False),
        sa.Column("parse_ms", sa.Double),
        sa.Column("error", sa.Text),
    )
