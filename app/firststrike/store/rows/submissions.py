"""The forms that have changed a study, each by a hash, so that sending one again changes nothing."""

import sqlalchemy as sa

from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import submissions


def is_known(connection: sa.Connection, study: StoredStudy, digest: str) -> bool:
    """Whether that form has been taken before."""
    taken = connection.execute(submissions.select().filter_by(study_id=study.id, digest=digest))
    return taken.first() is not None


def record(connection: sa.Connection, locked: StoredStudy, digest: str) -> None:
    """Call it in the transaction that makes the form's change."""
    connection.execute(submissions.insert().values(study_id=locked.id, digest=digest))
