"""Each person's order of tasks, the questionnaires due from them, and freed places. The enrolled keep their order."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("enrollments", sa.Column("seed", sa.Integer))
    op.add_column("enrollments", sa.Column("freed", sa.Text))
    op.add_column("enrollments", sa.Column("questionnaires", sa.Text, nullable=False, server_default="[]"))
