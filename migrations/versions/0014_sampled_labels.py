"""Whether a label's input was drawn at random, and from how many. No stored label is known to have been."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("labels", sa.Column("sampled", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("labels", sa.Column("drawn_from", sa.Integer))
