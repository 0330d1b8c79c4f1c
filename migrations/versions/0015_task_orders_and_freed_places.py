"""Each person's own order of tasks, and places that the owner freed. Those who are enrolled keep the list's order."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("enrollments", sa.Column("seed", sa.Integer))
    op.add_column("enrollments", sa.Column("freed", sa.Text))
