"""Each imported file keeps the set of events that it holds, and the study those that an unfinished import hides."""

import hashlib
import json
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import sqlalchemy as sa
from alembic import op
from pyroaring import BitMap

revision = "0013"
down_revision = "0012"

# Twenty digits of a hash, and a number.
_MADE_ID = re.compile(r"[0-9a-f]{20}-\d+")


def upgrade() -> None:
    op.add_column("studies", sa.Column("hidden", sa.LargeBinary))
    op.add_column("import_files", sa.Column("events", sa.LargeBinary))
    op.add_column("import_files", sa.Column("is_one_log", sa.Boolean))
    owner = sa.ForeignKey("studies.id", ondelete="CASCADE")
    op.create_table(
        "made_files",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("study_id", sa.Integer, owner, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_made_files_study_id", "made_files", ["study_id"])
    unrecorded = [(study, _fill_in(study.id)) for study in _run("SELECT * FROM studies ORDER BY id").all()]
    for column in ("headings", "opening", "unit", "anonymous_rows"):
        op.drop_column("import_files", column)
    op.drop_column("imports", "events")
    for study, events in unrecorded:
        if events:
            _record(study, events)


def _run(statement: str, **values: Any) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(statement), values)


def _fill_in(study: int) -> BitMap:
    """Returns the events that came from files, but that no import's record holds. Schema 0007 kept none."""
    stored, made = BitMap(), BitMap()
    for event in _run("SELECT seq, id FROM events WHERE study_id = :study", study=study):
        stored.add(event.seq)
        if _MADE_ID.fullmatch(event.id):
            made.add(event.seq)
    earlier: list[tuple[Any, BitMap]] = []
    finished, unfinished = BitMap(), BitMap()
    for record in _run("SELECT * FROM imports WHERE study_id = :study ORDER BY number", study=study).all():
        of_it = "WHERE study_id = :study AND number = :number"
        key = {"study": study, "number": record.number}
        added = BitMap()
        for span in _run(f"SELECT * FROM import_spans {of_it} AND table_name = 'events'", **key):
            added.add_range(span.first, span.last + 1)
        files = _run(f"SELECT * FROM import_files {of_it} ORDER BY id", **key).all()
        shares = _shares(files, added)
        for file, share in zip(files, shares or [added] * len(files), strict=True):
            events = (share | _already_there(file, earlier)) & stored
            earlier.append((file, events))
            (finished if record.is_finished else unfinished).update(events)
            _run(
                "UPDATE import_files SET events = :events, is_one_log = :is_one_log, options = :options WHERE id = :id",
                events=events.serialize(),
                is_one_log=bool(shares) and record.settings_before is None,
                options=_digest(json.loads(file.options) or {}),
                id=file.id,
            )
    if hidden := unfinished - finished:
        _run("UPDATE studies SET hidden = :hidden WHERE id = :study", hidden=hidden.serialize(), study=study)
    return made - finished - unfinished


def _shares(files: Sequence[Any], added: BitMap) -> list[BitMap] | None:
    """The events that each file added. None if that is unknown, as when several rows made one event."""
    sizes = [json.loads(file.account).get("stored", 0) for file in files]
    if len(files) == 1:
        return [added]
    if sum(sizes) != len(added):
        return None
    return [
        added[end - size : end] if size else BitMap()
        for size, end in zip(sizes, accumulate(sizes), strict=True)
    ]


def _already_there(file: Any, earlier: list[tuple[Any, BitMap]]) -> BitMap:
    """Only their number was kept. A longer file or a later window has the last events of the files like it."""
    count = json.loads(file.account).get("already there", 0)
    alike = [events for other, events in earlier if other.opening == file.opening]
    alike = alike or [events for other, events in earlier if other.headings == file.headings]
    events = BitMap.union(BitMap(), *alike)
    return events[-count:] if 0 < count < len(events) else events if count else BitMap()


def _digest(options: dict[str, Any]) -> str:
    kept = {name: value for name, value in options.items() if name != "equal_rows"}
    return hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest()


def _record(study: Any, events: BitMap) -> None:
    """As one import, by whose number they can be replaced."""
    key = {"study": study.id, "number": study.last_import + 1}
    _run("UPDATE studies SET last_import = :number WHERE id = :study", **key)
    _run(
        "INSERT INTO imports (study_id, number, time, expected, is_finished) "
        "VALUES (:study, :number, :time, :expected, TRUE)",
        **key,
        time=study.created,
        expected=len(events),
    )
    _run(
        "INSERT INTO import_files (study_id, number, name, fingerprint, texts, options, account, events, is_one_log) "
        "VALUES (:study, :number, 'the earliest files', '', '', '', '{}', :events, FALSE)",
        **key,
        events=events.serialize(),
    )
