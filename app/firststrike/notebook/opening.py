"""The two ways to get a `Study`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from firststrike.errors import BadInput, quoted
from firststrike.evaluation.log.in_memory import log_of
from firststrike.evaluation.log.study_log import Annotations, Log
from firststrike.evaluation.log.verdicts import Labels
from firststrike.evaluation.query import PARAMETERS, Query
from firststrike.evaluation.settings_check import check_measures
from firststrike.formats.readers.advice import Answer, Question
from firststrike.formats.readers.bundle_file import is_bundle, read_bundle
from firststrike.formats.readers.catalog import Files
from firststrike.formats.readers.options import Options
from firststrike.formats.readers.reader import Reading
from firststrike.formats.readers.sources import Source
from firststrike.notebook import objects
from firststrike.notebook.checking import check
from firststrike.notebook.download import download_bundle
from firststrike.notebook.narrowing import listed
from firststrike.notebook.study import Study
from firststrike.settings import Settings, check_slug, parsed

_OPTIONS = {field.name for field in fields(Options)} - {"mapping", "defined"}


def analyze(
    events: Any, *, map: Mapping[str, str] | None = None, skip_bad: bool = False, **choices: Any
) -> Study:
    """A study of these events, held in memory. Nothing is stored.

    Args:
        events: Dicts as an app would post them; a pandas or Polars frame with a row for each event; or the path of
            anything that `firststrike import` reads, or a list of paths.
        map: From a column's name to a field.
        skip_bad: Leave bad events out with a warning, in place of raising.
        choices: Any of a study's settings, such as `top_n=3`. Also how to read a frame or a file, by the options of
            `firststrike import`: `dates="day-first"`, `none=["NO_MATCH"]`, `fill={"condition": "a"}` and so on.

    Raises:
        BadEvents: It lists every event that can't be used, with its place and the cause.
    """
    settings = {name: value for name, value in choices.items() if name not in _OPTIONS}
    options = _options({name: value for name, value in choices.items() if name in _OPTIONS}, map or {})
    events = list(events) if isinstance(events, Iterator) else events
    sources = _sources(events)
    is_a_bundle = len(sources) == 1 and is_bundle(sources[0])
    if options != Options() and (is_a_bundle or not (sources or objects.is_frame(events))):
        message = (
            "Dicts and bundles are read as they are. To rename or reread columns, pass a frame or a file."
        )
        raise BadInput("bad_parameter", message)
    if misplaced := settings.keys() & PARAMETERS.keys() - Settings.model_fields.keys():
        raise BadInput("bad_setting", f"{min(misplaced)} is not a setting. Pass it to the study's where.")
    if is_a_bundle:
        return Study(_log_of_bundle(sources[0], settings))
    chosen = Settings().changed(settings)
    check_measures(chosen)
    try:
        checked = check(
            _readings(events, sources, replace(options, defined=chosen.questionnaires)),
            chosen,
            skip_bad=skip_bad,
            may_set_no_outcome="no_outcome" not in settings,
        )
    except Question as question:
        raise BadInput(question.code, question.remark.in_words(Answer.as_keyword)) from None
    return Study(log_of(checked.bodies, checked.settings))


def _options(given: dict[str, Any], mapping: Mapping[str, str]) -> Options:
    for name in given.keys() & {"blank", "none"}:
        given[name] = tuple(listed(given[name]))
    for name in given.keys() & {"gold", "qrels"}:
        given[name] = next(iter(_sources(given[name])), given[name])
    return parsed(Options, given | {"mapping": mapping})


def _readings(events: Any, sources: Sequence[Source], options: Options) -> Iterable[Reading]:
    if sources:
        return Files(sources, options)
    return [objects.read_frame(events, options) if objects.is_frame(events) else objects.read_dicts(events)]


def open_study(
    study: str,
    *,
    url: str | None = None,
    key: str | None = None,
    database: str | None = None,
    anonymous: bool = False,
) -> Study:
    """A stored study as it is now, with its settings, labels and exclusions. Call it again for newer events.

    Args:
        study: Its slug.
        url: The address of the server that has it. Without one, the database is read directly.
        key: A viewer's key or the admin token, if the server needs one.
        database: A SQLite file's path, or a database's URL. By default it is the one that the commands use.
        anonymous: Gives the form for sharing, with the pseudonyms that the study's exports have.
    """
    slug = check_slug(study)
    if url is None:
        if key is not None:
            raise BadInput("bad_parameter", "A key is for a server. Give its address as url.")
        return Study(_stored_log(slug, database), Query(anonymous=anonymous))
    if database is not None:
        raise BadInput("bad_parameter", "Give url or database, not both.")
    with TemporaryDirectory() as folder:
        path = Path(folder, "bundle.zip")
        download_bundle(url, slug, key=key, anonymous=anonymous, to=path)
        return Study(_log_of_bundle(Source(path, f"The study from {quoted(url, 200)}"), {}))


def _sources(events: Any) -> list[Source]:
    """The files that `events` names, if it names any."""
    paths = events if isinstance(events, list | tuple) else [events]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        return []
    return [Source(Path(path).expanduser(), os.fspath(path)) for path in paths]


def _stored_log(slug: str, database: str | None) -> Log:
    # Imported here, so that `analyze` loads no database code.
    from firststrike.config import load_config
    from firststrike.store.opening import stored_study

    url = load_config().database_url if database is None else os.fspath(database)
    with stored_study(url if "://" in url else f"sqlite:///{url}", slug) as (cache, stored):
        return cache.load(stored).log


def _log_of_bundle(source: Source, changes: Mapping[str, Any]) -> Log:
    bundle = read_bundle(source)
    settings = bundle.settings.changed(changes)
    check_measures(settings)
    exclusions = [
        replace(new.settled(timezone=settings.timezone, created=created), id=number)
        for number, (created, new) in enumerate(bundle.exclusions, 1)
    ]
    return log_of(
        check([bundle.events], bundle.settings_to_check_by, warn=False).bodies,
        settings,
        slug=bundle.slug,
        simulated=bundle.simulated,
        annotations=Annotations(
            labels=Labels().extended(bundle.labels), tags=bundle.tags, exclusions=exclusions
        ),
    )
