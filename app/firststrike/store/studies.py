"""Studies and their settings."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from firststrike.config import INGEST_PREFIX
from firststrike.errors import BadInput, Conflict, NotFound, quoted
from firststrike.evaluation.measures import BY_KEY
from firststrike.events.times import now
from firststrike.settings import Settings, check_slug, is_slug
from firststrike.store.tables import studies

# Set on the studies that the demo makes.
Origin = Literal["simulated", "playground"]
_LOCK = studies.select().where(studies.c.id == sa.bindparam("study")).with_for_update()


@dataclass(frozen=True)
class Study:
    id: int
    slug: str
    settings: Settings
    ingest_key: str
    created: str
    revision: int
    last_arrival: str | None
    origin: Origin | None
    salt: str
    annotations: int
    erasures: int
    erased_events: int

    @property
    def events(self) -> int:
        return self.revision - self.erased_events

    @property
    def stamp(self) -> str:
        """Changes whenever the log or its annotations do."""
        return f"{self.revision}.{self.annotations}"

    @property
    def simulated(self) -> bool:
        return self.origin == "simulated"

    @property
    def title(self) -> str:
        return (self.settings.title or self.slug) + " (simulated)" * self.simulated


def _study(row: sa.Row[Any]) -> Study:
    return Study(**{**row._asdict(), "settings": Settings.model_validate_json(row.settings)})


def _stored(settings: Settings) -> str:
    for criterion in settings.criteria:
        if (measure := BY_KEY.get(criterion.measure)) is None:
            raise BadInput("bad_setting", f"criteria: {quoted(criterion.measure)} is not a measure.")
        if measure.unit == "share" and not all(
            0 <= (limit or 0) <= 1 for limit in (criterion.at_least, criterion.at_most)
        ):
            raise BadInput(
                "bad_setting", f"criteria: {measure.key} is a share, so its limit is from 0 to 1 (100%)."
            )
    return settings.model_dump_json()


def create(connection: sa.Connection, slug: object, changes: Mapping[str, Any]) -> Study:
    name = check_slug(slug)
    statement = studies.insert().values(
        slug=name,
        settings=_stored(Settings(title=name).changed(changes)),
        ingest_key=new_ingest_key(),
        created=now(),
        revision=0,
        salt=secrets.token_hex(16),
    )
    try:
        return _study(connection.execute(statement.returning(studies)).one())
    except sa.exc.IntegrityError:
        raise Conflict("study_exists", f"A study with the slug {quoted(name)} already exists.") from None


def new_ingest_key() -> str:
    return INGEST_PREFIX + secrets.token_hex(16)


def where(connection: sa.Connection, **unique: Any) -> Study | None:
    row = connection.execute(studies.select().filter_by(**unique)).one_or_none()
    return None if row is None else _study(row)


def find(connection: sa.Connection, slug: str) -> Study | None:
    return where(connection, slug=slug) if is_slug(slug) else None


def get(connection: sa.Connection, slug: str) -> Study:
    if study := find(connection, slug):
        return study
    raise no_such_study(slug)


def no_such_study(slug: str) -> NotFound:
    return NotFound("no_such_study", f"There is no study {quoted(slug)}.")


def lock(connection: sa.Connection, study: Study) -> Study:
    """The study as it is now, held against other writers until the transaction ends."""
    row = connection.execute(_LOCK, {"study": study.id}).one_or_none()
    if row is None:
        raise no_such_study(study.slug)
    return _study(row)


def every(connection: sa.Connection) -> list[Study]:
    return [_study(row) for row in connection.execute(studies.select().order_by(studies.c.id))]


def update(connection: sa.Connection, study: Study, **values: Any) -> Study:
    statement = studies.update().where(studies.c.id == study.id).values(**values).returning(studies)
    return _study(connection.execute(statement).one())


def change_settings(connection: sa.Connection, study: Study, changes: Mapping[str, Any]) -> Study:
    settings = lock(connection, study).settings.changed(changes)
    return update(connection, study, settings=_stored(settings))


def delete(connection: sa.Connection, study: Study) -> None:
    connection.execute(studies.delete().where(studies.c.id == study.id))
