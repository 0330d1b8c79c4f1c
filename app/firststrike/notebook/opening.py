"""The two ways to get a `Study`."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from firststrike.analysis.measures.settings_check import check_measures
from firststrike.analysis.query.query import PARAMETERS, Query
from firststrike.errors import BadInput, quoted
from firststrike.importing.advice import Answer, Question
from firststrike.importing.destination import Destination
from firststrike.importing.options import Options
from firststrike.importing.preview import Preview, Refused
from firststrike.importing.reader import Reading, Sent
from firststrike.importing.run import Watcher, run_import
from firststrike.importing.sources.opening import Source
from firststrike.importing.study_files.bundle_file import is_bundle
from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.log.in_memory import log_of
from firststrike.log.study_log import Annotations, Log
from firststrike.model.annotations import Label
from firststrike.model.settings.study import Settings, check_slug, parsed
from firststrike.notebook import objects
from firststrike.notebook.download import download_bundle
from firststrike.notebook.narrowing import listed
from firststrike.notebook.study import Study

_MOST_LISTED = 20
# The labeler of those that name none.
_ANALYST = "analyst"
_OPTIONS = {field.name for field in fields(Options)} - {"mapping", "defined"}


class BadEvent(NamedTuple):
    """Where an event stands, such as "log.csv, row 3", and why it can't be used."""

    place: str
    code: str
    message: str


class BadEvents(BadInput):
    """Some events can't be used. The message lists the first few, and `problems` holds them all."""

    def __init__(self, problems: Sequence[BadEvent], *, advice: Sequence[str] = ()) -> None:
        lines = [_listed(problems), *advice, "Mend them, or pass skip_bad=True to leave them out."]
        super().__init__("bad_events", "\n".join(lines))
        self.problems = list(problems)


class _Collector(Watcher):
    def __init__(self) -> None:
        self.bad: list[BadEvent] = []

    def refused(self, reading: Reading, refused: Refused) -> None:
        self.bad.append(BadEvent(refused.sent.place, refused.code, refused.explanation))


def analyze(
    events: Any,
    *,
    map: Mapping[str, str] | None = None,
    labels: Any = None,
    skip_bad: bool = False,
    **choices: Any,
) -> Study:
    """A study of these events, held in memory. Nothing is stored.

    Args:
        events: Dicts as an app would post them; a pandas or Polars frame with a row for each event; or the path of
            anything that `firststrike import` reads, or a list of paths.
        map: From a column's name to a field.
        labels: Dicts as `POST /labels` takes them, or the path of a sheet that `import-labels` reads.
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
    if not sources:
        events = (
            objects.read_frame(events, options) if objects.is_frame(events) else objects.read_dicts(events)
        )
    log, remarks = _imported(sources or events, options, settings, labels=labels, skip_bad=skip_bad)
    if remarks:
        warnings.warn("\n".join(remarks), stacklevel=2)
    return Study(log)


def _imported(
    given: Sequence[Source] | Reading,
    options: Options,
    changes: Mapping[str, Any],
    *,
    labels: Any = None,
    skip_bad: bool = False,
    is_live: bool = False,
) -> tuple[Log, list[str]]:
    """The log, and what the user should know of how it was read. A file is never open, but a live study may be."""
    into, collector = Destination(changes), _Collector()
    preview = run_import(given, options, into, collector, skip_bad=skip_bad)
    if isinstance(preview.error, Question):
        raise BadInput(preview.error.code, preview.error.remark.in_words(Answer.as_keyword))
    if preview.error:
        raise preview.error
    if collector.bad and preview.stored is None:
        raise BadEvents(collector.bad, advice=_remarks(preview))
    check_measures(preview.settings)
    remarks = [] if preview.bundle else _oddities(preview, collector.bad)
    labels_for = None if labels is None else partial(_labels, labels, remarks)
    build = partial(log_of, into.bodies, preview.settings, labels_for=labels_for)
    if not (bundle := preview.bundle):
        return build(), remarks
    exclusions = [
        replace(new.settled(timezone=preview.settings.timezone, created=created), id=number)
        for number, (created, new) in enumerate(bundle.exclusions, 1)
    ]
    added = Annotations(
        labels=Labels().extended(bundle.labels),
        tags=bundle.tags,
        exclusions=exclusions,
        enrollments=bundle.enrollments,
    )
    were_posted = is_live and bundle.has_posts
    log = build(slug=bundle.slug, simulated=bundle.simulated, were_posted=were_posted, annotations=added)
    return log, remarks


def _labels(given: Any, remarks: list[str], log: Log) -> list[Label]:
    """It adds to `remarks` the ids that are new, since a typing mistake would be one."""
    # Imported here, since it loads database code.
    from firststrike.changes.labels import new_labels, plan_all, plan_file

    if isinstance(given, str | os.PathLike):
        plan = plan_file(log, _sources(given)[0], Options(), labeler=_ANALYST)
    elif isinstance(given, Iterable) and not isinstance(given, Mapping) and not objects.is_frame(given):
        named = ({"labeler": _ANALYST} | item if isinstance(item, dict) else item for item in given)
        plan = plan_all(log, [Sent(f"labels[{place}]", item) for place, item in enumerate(named)])
    else:
        raise BadInput("bad_parameter", "labels must be a list of dicts, or the path of a sheet.")
    known = {*log.representations, *log.annotations.descriptions}
    if new := {name for label in plan.wanted for name in label.oracle} - known:
        remarks.append(f"The labels name ids that no event has: {quoted(sorted(new), 300)}.")
    return new_labels(plan.wanted, plan.known)


def _oddities(preview: Preview, bad: Sequence[BadEvent]) -> list[str]:
    lines = [
        f"{reading.name}: {column.heading} is read as {column.target} ({column.how})."
        for reading in preview.readings
        for column in reading.columns
        if column.is_guessed
    ]
    lines += [*_remarks(preview), *([_listed(bad)] if bad else [])]
    lines += [f"{message} ({times:,} ×)" for message, times in preview.warnings.items()]
    if preview.duplicates:
        lines.append(f"An event repeats an earlier one, and counts once. ({preview.duplicates:,} ×)")
    return lines


def _remarks(preview: Preview) -> list[str]:
    return [
        f"{reading.name}: {remark.in_words(Answer.as_keyword)}"
        for reading in preview.readings
        for remark in reading.remarks
    ]


def _listed(problems: Sequence[BadEvent]) -> str:
    lines = [f"{len(problems):,} of the events can't be used:"]
    lines += [f"  {problem.place}: {problem.message}" for problem in problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"  and {len(problems) - _MOST_LISTED:,} more.")
    return "\n".join(lines)


def _options(given: dict[str, Any], mapping: Mapping[str, str]) -> Options:
    for name in given.keys() & {"blank", "none"}:
        given[name] = tuple(listed(given[name]))
    for name in given.keys() & {"gold", "qrels"}:
        given[name] = next(iter(_sources(given[name])), given[name])
    return parsed(Options, given | {"mapping": mapping})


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
        key: A viewer's key or the owner's. The demo's studies need none.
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
        log, _ = _imported([Source(path, f"The study from {quoted(url, 200)}")], Options(), {}, is_live=True)
    return Study(log)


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
