"""The schema. Times are text in the fixed-width UTC form of `model.times`."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _study_id(primary_key: bool = True) -> sa.Column[int]:
    return sa.Column(
        "study_id",
        sa.Integer,
        sa.ForeignKey("studies.id", ondelete="CASCADE"),
        primary_key=primary_key,
        nullable=False,
        autoincrement=False,
    )


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


studies = sa.Table(
    "studies",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("slug", sa.Text, nullable=False, unique=True),
    sa.Column("settings", sa.Text, nullable=False),
    # Not a secret: it sits in web pages, and the dashboard shows it.
    sa.Column("ingest_key", sa.Text, nullable=False, unique=True),
    sa.Column("created", sa.Text, nullable=False),
    # The last event's seq. Raised inside the writing transaction, since sequences don't commit in order.
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("last_arrival", sa.Text),
    sa.Column("origin", sa.Text),
    # Secret; it keys the hashes that stand for names.
    sa.Column("salt", sa.Text, nullable=False, server_default=""),
    # Raised by every change to what is stored beside the log, such as labels.
    sa.Column("annotations", sa.BigInteger, nullable=False, server_default="0"),
    # Raised whenever events are removed, by an erasure or by undoing an import.
    sa.Column("erasures", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("erased_events", sa.BigInteger, nullable=False, server_default="0"),
    # The number of its latest import, undone or not.
    sa.Column("last_import", sa.Integer, nullable=False, server_default="0"),
    # The seqs of the events that only unfinished imports hold, as a Roaring bitmap. They count in no figure.
    sa.Column("hidden", sa.LargeBinary),
    sqlite_autoincrement=True,
)

events = sa.Table(
    "events",
    metadata,
    _study_id(),
    sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
    *_texts("id", "type", "body"),
    *(sa.Column(name, sa.Text) for name in ("participant", "interaction", "sent_time")),
    sa.UniqueConstraint("study_id", "id", name="events_study_id_id_key"),
)

problems = sa.Table(
    "problems",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    _study_id(primary_key=False),
    *_texts("kind", "arrival", "code", "message", "payload"),
    sa.Column("field", sa.Text),
    # See `changes/mending.py`.
    sa.Column("sign", sa.Text),
    sa.Column("is_set_aside", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("problems_by_study", "study_id", "kind", "id"),
)

problem_counts = sa.Table(
    "problem_counts",
    metadata,
    _study_id(),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("code", sa.Text, primary_key=True),
    sa.Column("count", sa.BigInteger, nullable=False),
)


def _owned(name: str, *columns: sa.Column[Any]) -> sa.Table:
    """A table of a study's own rows, which `id` keeps in the order they were added. No id is ever used again."""
    study_id = _study_id(primary_key=False)
    table = sa.Table(
        name,
        metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        study_id,
        *columns,
        sqlite_autoincrement=True,
    )
    sa.Index(f"ix_{name}_study_id", study_id)
    return table


# Append-only: a change of mind is a further label. `oracle` is a JSON list, and `oracle_slots` an object.
labels = _owned(
    "labels",
    *_texts("interaction", "labeler", "oracle", "status", "role", "time"),
    sa.Column("oracle_slots", sa.Text),
    sa.Column("sampled", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("drawn_from", sa.Integer),
)
repertoire = _owned("repertoire", *_texts("representation", "description"))
tags = _owned("tags", *_texts("interaction", "tag"))
runs = _owned("runs", *_texts("name", "parser", "created"))

run_results = sa.Table(
    "run_results",
    metadata,
    sa.Column("run_id", sa.Integer, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("interaction", sa.Text, primary_key=True),
    sa.Column("candidates", sa.Text, nullable=False),
    sa.Column("parse_ms", sa.Double),
    sa.Column("error", sa.Text),
    sa.Column("slots", sa.Text),
)

exclusions = _owned(
    "exclusions",
    *(sa.Column(name, sa.Text) for name in ("participant", "session", "start", "end")),
    *_texts("reason", "created"),
    # A JSON object.
    sa.Column("where", sa.Text),
)
costs = _owned(
    "costs",
    *_texts("date", "note"),
    sa.Column("condition", sa.Text),
    sa.Column("hours", sa.Double, nullable=False),
    sa.Column("representations", sa.Integer, nullable=False),
)

# `steps` and `questionnaires` are JSON lists.
enrollments = _owned(
    "enrollments",
    *_texts("participant", "steps", "enrolled", "seen"),
    sa.Column("finished", sa.Text),
    sa.Column("rotation", sa.Integer, nullable=False),
    sa.Column("seed", sa.Integer),
    sa.Column("freed", sa.Text),
    sa.Column("questionnaires", sa.Text, nullable=False, server_default="[]"),
)
sa.Index("enrollments_by_participant", enrollments.c.study_id, enrollments.c.participant, unique=True)

keys = _owned(
    "keys", *_texts("name", "role", "created"), sa.Column("digest", sa.Text, nullable=False, unique=True)
)
# Keyed hashes of erased participants' names and of their events' ids.
tombstones = sa.Table("tombstones", metadata, _study_id(), sa.Column("digest", sa.Text, primary_key=True))

# Hashes of the forms that were taken.
submissions = sa.Table("submissions", metadata, _study_id(), sa.Column("digest", sa.Text, primary_key=True))

imports = sa.Table(
    "imports",
    metadata,
    _study_id(),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    *_texts("time"),
    sa.Column("expected", sa.BigInteger, nullable=False),
    sa.Column("is_finished", sa.Boolean, nullable=False),
    # What a bundle replaced.
    sa.Column("settings_before", sa.Text),
    sa.Column("origin_before", sa.Text),
)
# `ImportedFile` explains the columns. `events` is a Roaring bitmap.
import_files = _owned(
    "import_files",
    sa.Column("number", sa.Integer, nullable=False),
    *_texts("name", "fingerprint", "texts", "options", "account"),
    sa.Column("conditions", sa.Text),
    sa.Column("events", sa.LargeBinary),
    sa.Column("is_one_log", sa.Boolean),
)
# See `made_files.py`. A path is a JSON string, since it may hold any bytes.
made_files = _owned("made_files", *_texts("path"))
# The rows that an import added to a table of annotations, by `id`. For events, only their warnings' counts by code.
import_spans = _owned(
    "import_spans",
    sa.Column("number", sa.Integer, nullable=False),
    *_texts("table_name"),
    sa.Column("first", sa.BigInteger, nullable=False),
    sa.Column("last", sa.BigInteger, nullable=False),
    sa.Column("arrival", sa.Text),
    sa.Column("warnings", sa.Text),
)

# Made from the events, and made again if deleted.
segments = sa.Table(
    "segments",
    metadata,
    _study_id(),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)


def owned_by(table: sa.Table, study_id: int) -> sa.ColumnElement[bool]:
    """True for a study's rows. The subquery keeps PostgreSQL on its indexes, as `event_log.py` explains."""
    if table is run_results:
        return table.c.run_id.in_(sa.select(runs.c.id).filter_by(study_id=study_id))
    return table.c.study_id == sa.select(sa.literal(study_id)).scalar_subquery()


def of_the_study(table: sa.Table) -> sa.ColumnElement[bool]:
    """As `owned_by`, for a statement that is built once and is given the parameter `study`."""
    return table.c.study_id == sa.select(sa.bindparam("study", type_=sa.Integer)).scalar_subquery()
