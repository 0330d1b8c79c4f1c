"""What a running server holds, and the dependencies through which routes reach it."""

from dataclasses import dataclass, field
from typing import Annotated, cast

from fastapi import Depends, Path, Request

from firststrike.config import Config
from firststrike.store import studies
from firststrike.store.cache import Cache
from firststrike.store.database import Database
from firststrike.store.studies import StoredStudy
from firststrike.web.http.limits import Limit
from firststrike.web.progress import Jobs
from firststrike.web.writer import Writer


@dataclass(frozen=True)
class Services:
    """Made once, when the server starts."""

    config: Config
    database: Database
    cache: Cache
    writer: Writer
    failed_sign_ins: Limit
    wrong_keys: Limit
    events: Limit
    enrollments: Limit
    turned_away: Limit
    jobs: Jobs = field(default_factory=Jobs)


def services(request: Request) -> Services:
    """Those of the server that took this request."""
    return cast(Services, request.app.state.services)


def _named_study(
    request: Request, study: Annotated[str, Path(description="The study's slug.")]
) -> StoredStudy:
    with services(request).database.read() as connection:
        return studies.get(connection, study)


NamedStudy = Annotated[StoredStudy, Depends(_named_study)]
# The number of an exclusion, a cost or a key, in a path.
Number = Annotated[int, Path(ge=0, lt=2**31)]
