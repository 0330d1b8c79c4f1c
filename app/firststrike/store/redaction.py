"""Takes an erased participant's name out of what other people wrote."""

import json
import re
import secrets

import sqlalchemy as sa

from firststrike.model.dimensions import is_answer, metadata_values
from firststrike.model.events.schema import MAX_NAME
from firststrike.model.slots import as_list
from firststrike.store import tables
from firststrike.store.rows import annotations, exclusions
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import events, owned_by

ERASED = "[erased]"
_NOWHERE = re.compile(r"(?!)")
# Every column in which a person, or their parser, may write anything.
FREE_TEXT = (
    tables.exclusions.c.reason,
    tables.costs.c.note,
    tables.tags.c.tag,
    tables.repertoire.c.description,
    tables.runs.c.parser,
    tables.import_files.c.name,
    tables.run_results.c.error,
)
# Names, which must stay distinct. Someone may take part, and label too.
NAMES = (tables.labels.c.labeler, tables.keys.c.name, tables.runs.c.name)
# The Latin, Greek and Cyrillic letters. Other scripts may set no space around a name.
_LETTER = "[a-z\u00c0-\u052f]"


def mentioning(name: str) -> re.Pattern[str]:
    """Finds the name as a word, in any case: p1 in "P1's" or "p1-s2", but not in "p10" or "p1b"."""
    name = name.strip()
    # One letter, or a small number, is in all sorts of notes and points to nobody.
    if len(name) < 2 or (name.isdecimal() and len(name) < 4):
        return _NOWHERE
    before, after = (rf"\d|{_LETTER}" if end.isdecimal() else _LETTER for end in (name[0], name[-1]))
    return re.compile(f"(?<!{before}){re.escape(name)}(?!{after})", re.IGNORECASE)


def redact(connection: sa.Connection, study: StoredStudy, name: str) -> None:
    """Notes keep their other words. Their labels and key stay, under a name that is nobody's."""
    as_a_word, stand_in = mentioning(name), f"erased-{secrets.token_hex(3)}"
    as_a_name = re.compile(f"^{re.escape(name)}$|{as_a_word.pattern}", re.IGNORECASE)
    for column in FREE_TEXT:
        _replace(connection, study, column, as_a_word, by=ERASED)
    for column in NAMES:
        _replace(connection, study, column, as_a_name, by=stand_in)


def _replace(
    connection: sa.Connection, study: StoredStudy, column: sa.Column[str], name: re.Pattern[str], *, by: str
) -> None:
    in_study = owned_by(column.table, study.id)
    for text in connection.scalars(sa.select(column).where(in_study, column.is_not(None)).distinct()).all():
        if name.search(text):
            # A text that grew past its limit would spoil the study's bundle.
            redacted = name.sub(by, text)[: max(len(text), MAX_NAME)]
            connection.execute(
                column.table.update().where(in_study, column == text).values({column: redacted})
            )


def clear_exclusions(connection: sa.Connection, study: StoredStudy, name: str) -> int:
    """Takes out the name, and each value that is named after them and that no event has any more.

    An exclusion that can then match nothing is deleted. Returns how many were.
    """

    def is_theirs(dimension: str, value: object) -> bool:
        if dimension == "participant":
            return value == name
        if not (isinstance(value, str) and mentioning(name).search(value)):
            return False
        return not _any_event_has(connection, study, dimension, value)

    deleted = 0
    for exclusion in exclusions.every(connection, study):
        given = {key: as_list(values) for key, values in exclusion.where.items()}
        kept = {key: [value for value in given[key] if not is_theirs(key, value)] for key in given}
        if is_theirs("session", exclusion.session) or not all(kept.values()):
            deleted += annotations.remove(connection, study, tables.exclusions, id=exclusion.id)
        elif kept != given:
            rewrite = tables.exclusions.update().filter_by(id=exclusion.id)
            connection.execute(rewrite.values(where=json.dumps(kept, ensure_ascii=False)))
            annotations.touch(connection, study)
    return deleted


def _any_event_has(connection: sa.Connection, study: StoredStudy, dimension: str, value: str) -> bool:
    # Without its quotes, since the metadata may hold the value as a number.
    written = json.dumps(value, ensure_ascii=False)[1:-1]
    likely = sa.select(events.c.body).where(
        owned_by(events, study.id), events.c.body.contains(written, autoescape=True)
    )
    with connection.scalars(likely.execution_options(yield_per=1000)) as bodies:
        return any(
            event.get(dimension) == value
            or (dimension, value) in metadata_values(event.get("metadata", {}))
            or (is_answer(dimension) and value in event.get("answers", {}).values())
            for event in map(json.loads, bodies)
        )
