"""What a running server holds, and the dependencies through which routes reach it."""

from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import Depends, Path, Request

from firststrike.config import Config
from firststrike.reports.cache import Cache
from firststrike.store import studies
from firststrike.store.database import Database
from firststrike.store.studies import Study
from firststrike.web.limits import Limit
from firststrike.web.writer import Writer


@dataclass(frozen=True)
class Services:
    config: Config
    database: Database
    cache: Cache
    writer: Writer
    failed_sign_ins: Limit
    wrong_keys: Limit
    events: Limit


def services(request: Request) -> Services:
    return cast(Services, request.app.state.services)


def _named_study(request: Request, study: Annotated[str, Path(description="The study's slug.")]) -> Study:
    with services(request).database.read() as connection:
        return studies.get(connection, study)


NamedStudy = Annotated[Study, Depends(_named_study)]
