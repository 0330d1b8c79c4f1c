"""What a running server holds, and the dependencies through which routes reach it."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Concatenate, ParamSpec, TypeVar, cast
from weakref import WeakValueDictionary

from fastapi import Depends, Path, Request

from firststrike.changes.parsers.pool import Parsers
from firststrike.config import Config
from firststrike.store.cache import Cache
from firststrike.store.database import Connection, Database
from firststrike.store.rows import studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http.limits import RateLimit, ahead_of_pages
from firststrike.web.writer import Writer

P = ParamSpec("P")
Result = TypeVar("Result")
Lookup = Callable[Concatenate[Connection, P], Result]


@dataclass(eq=False)
class Job:
    """A long import or export. `total` is 0 if it isn't known. Viewers see the title, so it has only our words."""

    study: int
    title: str
    total: int
    done: int = 0

    def advance(self, count: int) -> None:
        """That much more is done."""
        self.done += count


class Services:
    """Made once, when the server starts."""

    def __init__(self, config: Config, database: Database, owner_key: str, parsers: Parsers) -> None:
        self.config = config
        self.parsers = parsers
        self.owner_key = owner_key
        self.database = database
        self.cache = Cache(database, config.cache_mb)
        self.writer = Writer(database)
        self.jobs: list[Job] = []
        self.failed_sign_ins = RateLimit(config.failed_sign_ins_per_minute, "failed sign-ins")
        self.wrong_keys = RateLimit(10 * config.failed_sign_ins_per_minute, "wrong keys")
        self.events = RateLimit(config.events_per_minute, "events")
        self.enrollments = RateLimit(config.enrollments_per_minute, "enrollments")
        self.parses = RateLimit(config.parses_per_minute, "parses")
        self.turned_away = RateLimit(300, "traces of refused posts")
        self._turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def turn_of(self, study: StoredStudy, *who: Hashable) -> asyncio.Lock:
        """By this, a participant's requests are taken one at a time."""
        return self._turns.setdefault((study.id, *who), asyncio.Lock())

    def read(self, lookup: Lookup[P, Result], *arguments: P.args, **options: P.kwargs) -> Result:
        """Calls one of the store's functions, with a connection for reading."""
        with self.database.read() as connection:
            return lookup(connection, *arguments, **options)

    async def read_ahead(self, lookup: Lookup[P, Result], *arguments: P.args, **options: P.kwargs) -> Result:
        """As `read`, ahead of the pages."""
        return await ahead_of_pages(lambda: self.read(lookup, *arguments, **options))

    @contextmanager
    def running(self, study: int, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Lists a job for the study's pages to show, and gives the function that advances it."""
        job = Job(study, title, total)
        self.jobs.append(job)
        try:
            yield job.advance
        finally:
            self.jobs.remove(job)


def services(request: Request) -> Services:
    """Those of the server that took this request."""
    return cast(Services, request.app.state.services)


def _named_study(
    request: Request, study: Annotated[str, Path(description="The study's slug.")]
) -> StoredStudy:
    return services(request).read(studies.get, study)


NamedStudy = Annotated[StoredStudy, Depends(_named_study)]
# The number of an exclusion, a cost or a key, in a path.
Number = Annotated[int, Path(ge=0, lt=2**31)]
