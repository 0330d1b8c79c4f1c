"""Studies and their settings."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any, Literal

import sqlalchemy as sa
from pyroaring import BitMap

from firststrike.analysis.measures.settings_check import check_measures
from firststrike.analysis.people.assignment import what_would_unbalance
from firststrike.config import INGEST_PREFIX
from firststrike.errors import BadInput, Conflict, NotFound, quoted
from firststrike.model.annotations import Exclusion
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.model.settings.study import Settings, check_slug, is_slug
from firststrike.model.times import now
from firststrike.store.tables import enrollments, events, exclusions, owned_by, studies

# Set on the studies that the demo makes.
Origin = Literal["simulated", "playground"]
_BY_SLUG = studies.select().where(studies.c.slug == sa.bindparam("slug"))
_LOCK = studies.select().where(studies.c.id == sa.bindparam("study")).with_for_update()
# Each request of a participant reads the study's row, and its tasks may be many.
_settings = lru_cache(maxsize=16)(Settings.model_validate_json)


@dataclass(frozen=True)
class StoredStudy:
    """A study's row, as it was when it was read. `tables.studies` explains the columns."""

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
    last_import: int
    hidden: BitMap = field(repr=False)

    @property
    def events(self) -> int:
        """How many it holds that count."""
        return self.revision - self.erased_events - len(self.hidden)

    @property
    def stamp(self) -> str:
        """Changes whenever the log or its annotations do."""
        return f"{self.revision}.{self.annotations}"

    @property
    def simulated(self) -> bool:
        """Whether no real people took part."""
        return self.origin == "simulated"

    @property
    def title(self) -> str:
        """As pages show it."""
        title = self.settings.title or self.slug
        return f"{title} (simulated)" if self.simulated else title


def _study(row: sa.Row[Any]) -> StoredStudy:
    hidden = BitMap.deserialize(row.hidden) if row.hidden else BitMap()
    settings = _settings(row.settings)
    return StoredStudy(**{**row._asdict(), "settings": settings, "hidden": hidden})


def _stored(settings: Settings) -> str:
    check_measures(settings)
    return settings.model_dump_json()


def create(connection: sa.Connection, slug: object, changes: Mapping[str, Any]) -> StoredStudy:
    """With `changes` to the default settings. Raises `Conflict` if the slug is taken."""
    name = check_slug(slug)
    statement = studies.insert().values(
        slug=name,
        settings=_stored(Settings(title=name).changed(changes)),
        ingest_key=_new_ingest_key(),
        created=now(),
        revision=0,
        salt=secrets.token_hex(16),
    )
    try:
        return _study(connection.execute(statement.returning(studies)).one())
    except sa.exc.IntegrityError:
        raise Conflict("study_exists", f"A study with the slug {quoted(name)} already exists.") from None


def _new_ingest_key() -> str:
    """128 random bits, after a prefix that says what it is."""
    return INGEST_PREFIX + secrets.token_hex(16)


def where(connection: sa.Connection, **unique: Any) -> StoredStudy | None:
    """The study with this value in a unique column."""
    row = connection.execute(studies.select().filter_by(**unique)).one_or_none()
    return None if row is None else _study(row)


def find(connection: sa.Connection, slug: str) -> StoredStudy | None:
    """None if there is no such study."""
    row = connection.execute(_BY_SLUG, {"slug": slug}).one_or_none() if is_slug(slug) else None
    return None if row is None else _study(row)


def get(connection: sa.Connection, slug: str) -> StoredStudy:
    """Raises `NotFound` if there is no such study."""
    if study := find(connection, slug):
        return study
    raise _no_such_study(slug)


def _no_such_study(slug: str) -> NotFound:
    return NotFound("no_such_study", f"There is no study {quoted(slug)}.")


def lock(connection: sa.Connection, study: StoredStudy) -> StoredStudy:
    """The study as it is now, held against other writers until the transaction ends."""
    row = connection.execute(_LOCK, {"study": study.id}).one_or_none()
    if row is None:
        raise _no_such_study(study.slug)
    return _study(row)


def every(connection: sa.Connection) -> list[StoredStudy]:
    """Oldest first."""
    return [_study(row) for row in connection.execute(studies.select().order_by(studies.c.id))]


def update(connection: sa.Connection, study: StoredStudy, **values: Any) -> StoredStudy:
    """Sets columns, and returns the study as it then is."""
    statement = studies.update().where(studies.c.id == study.id).values(**values).returning(studies)
    return _study(connection.execute(statement).one())


def change_settings(connection: sa.Connection, study: StoredStudy, changes: Mapping[str, Any]) -> StoredStudy:
    """Applies `changes` to the settings as they are now. Raises `BadInput` or `Conflict`."""
    old = lock(connection, study).settings
    settings = old.changed(changes)
    if settings.speed_scale < old.speed_scale:
        _check_the_ratings(connection, study, range(settings.speed_scale + 1, old.speed_scale + 1))
    if old.design and (old.design, old.tasks) != (settings.design, settings.tasks):
        _check_the_balance(old, settings, assigned_plans(connection, study))
    return replace_settings(connection, study, settings)


def _check_the_ratings(connection: sa.Connection, study: StoredStudy, lost: range) -> None:
    """No event but a trial may have a rating that the scale is to lose."""
    in_study, rating = owned_by(events, study.id), event_field(connection, "speed_rating").as_integer()
    trials = sa.select(events.c.id).where(in_study, events.c.participant == TRIAL_PARTICIPANT)
    is_no_trial = sa.func.coalesce(events.c.interaction, events.c.id).not_in(trials.correlate(None))
    # Searching the text first is far quicker than parsing it all.
    may_have_one = sa.or_(*(events.c.body.contains(f'"speed_rating":{point}') for point in lost))
    ratings = sa.select(rating).where(in_study, may_have_one, rating.in_(lost), is_no_trial)
    if held := connection.scalar(ratings.limit(1)):
        message = (
            f"The study holds a rating of {held}, so its speed scale can't be lowered to {lost.start - 1}."
        )
        raise BadInput("bad_setting", message)


def event_field(connection: sa.Connection, name: str) -> Any:
    """A field in the events' JSON."""
    as_json = sa.type_coerce if connection.dialect.name == "sqlite" else sa.cast
    return as_json(events.c.body, sa.JSON)[name]


def _check_the_balance(old: Settings, new: Settings, plans: list[str]) -> None:
    have_tasks = any(step["tasks"] for plan in set(plans) for step in json.loads(plan))
    if plans and (what := what_would_unbalance(old, new, tasks_are_assigned=have_tasks)):
        people = "1 participant is" if len(plans) == 1 else f"{len(plans):,} participants are"
        raise Conflict(
            "design_in_use",
            f"{people} already assigned, and changing {what} would undo the balance. "
            "If they were a pilot, exclude each by name on the Participants page. Otherwise, start a new study.",
        )


def assigned_plans(connection: sa.Connection, study: StoredStudy) -> list[str]:
    """The stored steps of each person who is enrolled, and not excluded by name."""
    made = sa.select(*exclusions.c[*(each.name for each in fields(Exclusion))]).filter_by(study_id=study.id)
    excluded = {name for row in connection.execute(made) for name in Exclusion.from_row(row._asdict()).people}
    enrolled = sa.select(enrollments.c.participant, enrollments.c.steps).filter_by(study_id=study.id)
    return [steps for participant, steps in connection.execute(enrolled) if participant not in excluded]


def replace_settings(connection: sa.Connection, study: StoredStudy, settings: Settings) -> StoredStudy:
    """Whatever the study holds, as a bundle must be taken."""
    return update(connection, study, settings=_stored(settings))


def delete(connection: sa.Connection, study: StoredStudy) -> None:
    """All its other rows go with it."""
    connection.execute(studies.delete().where(studies.c.id == study.id))


def rotate_ingest_key(connection: sa.Connection, study: StoredStudy) -> StoredStudy:
    """The old key stops working at once."""
    return update(connection, study, ingest_key=_new_ingest_key())
