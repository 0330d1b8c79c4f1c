"""The anonymous form of a log.

An anonymous `Analysis` is given this log and never the real one, so no result, page or file made from it can leak.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache, partial
from threading import Condition
from weakref import WeakKeyDictionary

import msgspec
import polars as pl
import polars.selectors as cs
from cachetools import cached
from pydantic_core import to_json

from firststrike.log.anonymity import WITHHELD, Hider, pseudonym
from firststrike.log.building import with_wall_clock
from firststrike.log.clock import NO_TIME, Clock
from firststrike.log.derived.answers import by_dimension
from firststrike.log.derived.exclusions import keys_of
from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.log.derived.slot_columns import changed_texts
from firststrike.log.known_safe import safe_answers, safe_names
from firststrike.log.metadata import MetadataSource
from firststrike.log.schema import TIME
from firststrike.log.study_log import Annotations, Archive, Log
from firststrike.model.annotations import (
    Case,
    CaseKind,
    Enrollment,
    Exclusion,
    Label,
    Run,
    RunResult,
    Tag,
)
from firststrike.model.dimensions import ANSWERS, is_key, is_metadata
from firststrike.model.events.fields import Privacy
from firststrike.model.questionnaires import AnswerRules
from firststrike.model.settings.study import Settings
from firststrike.model.slots import as_list
from firststrike.model.times import read_time, write_time


def anonymous(log: Log) -> Log:
    """The log with only what is known to be safe. Its figures are the same, but for those by date."""
    return log if log.about.salt is None else _anonymous(log, log.about.salt)


def for_a_paper(log: Log) -> Log:
    """As `anonymous`, with what a paper is asked to give: dates, splits by any key, and reasons for exclusions."""
    shown = anonymous(log)
    assert shown.hider
    hider, people = shown.hider, set(log.interactions["participant"].unique())
    people.update(
        log.answers["participant"].unique(), (one.participant for one in log.annotations.enrollments)
    )
    people.update(name for exclusion in log.annotations.exclusions for name in exclusion.people)

    # A number in a reason is seldom a name.
    names = sorted((name for name in people if name and not name.isdecimal()), key=len, reverse=True)

    # Many exclusions share a reason.
    @cache
    def without_names(reason: str) -> str:
        present = "|".join(re.escape(name) for name in names if name in reason)
        pattern = rf"(?<!\w)(?:{present})(?!\w)"
        return (
            re.sub(pattern, lambda name: str(hider.value("participant", name[0])), reason)
            if present
            else reason
        )

    exclusions = [
        replace(_renamed(exclusion, hider), reason=without_names(exclusion.reason))
        for exclusion in log.annotations.exclusions
    ]
    return replace(
        shown,
        interactions=shown.interactions.with_columns(log.interactions.select(cs.datetime())),
        ratings=shown.ratings.with_columns(log.ratings.select(cs.datetime())),
        answers=shown.answers.with_columns(log.answers.select(cs.datetime())),
        about=log.about,
        metadata=log.metadata,
        annotations=replace(shown.annotations, exclusions=exclusions, costs=log.annotations.costs),
    )


# Each is kept for as long as the log that it was made from.
@cached(WeakKeyDictionary[Log, Log](), key=lambda log, _: log, condition=Condition())
def _anonymous(log: Log, salt: str) -> Log:
    hider, timezone = _hider(log, salt), log.settings.timezone
    items = _items(log.items, hider)
    answers = by_dimension(items).with_columns(real=by_dimension(log.items)["dimension"])
    hider = replace(hider, keys={**hider.keys, **dict(answers["real", "dimension"].iter_rows())})
    offered = answers.filter(~pl.col("is_free_text").any().over("dimension"))["dimension"]
    return Log(
        about=replace(log.about, salt=None),
        hider=hider,
        settings=_settings(log.settings, hider),
        interactions=with_wall_clock(hider.frame(log.interactions), timezone),
        ratings=with_wall_clock(hider.frame(log.ratings), timezone),
        answers=with_wall_clock(hider.frame(log.answers), timezone),
        items=items,
        feedback=hider.frame(log.feedback),
        # Under a pseudonym they would count wherever they were imported.
        trials=log.trials.clear(),
        practice=log.practice,
        annotations=_annotations(log.annotations, hider, timezone),
        archive=_AnonymousArchive(log.archive, hider, len(log.trials)),
        metadata=_AnonymousMetadata(log.metadata, hider, offered.unique(maintain_order=True).to_list()),
    )


def _hider(log: Log, salt: str) -> Hider:
    times = [frame["time"] for frame in (log.interactions, log.ratings, log.answers, log.feedback)]
    enrolled = [datetime.fromisoformat(each.enrolled) for each in log.annotations.enrollments]
    times += log.interactions["started"], pl.Series(enrolled, dtype=TIME)
    measured = {measure.field for measure in log.settings.measures if is_metadata(measure.field)}
    return Hider(
        salt=salt,
        clock=Clock(times, log.settings.timezone),
        safe_names=safe_names(log),
        safe_answers=safe_answers(log),
        measured=measured,
        keys={
            key: key if key in measured else f"{key.partition('.')[0]}.{pseudonym(key, Privacy.NAME, salt)}"
            for key in keys_of(log.annotations.exclusions)
        },
        slot_match=log.settings.slot_match,
        answer_rules=AnswerRules(log.settings.questionnaires),
    )


def _settings(settings: Settings, hider: Hider) -> Settings:
    """Right slots and defaults must still match the events'. The completion link may hold a code that pays."""
    tasks = [
        task.model_copy(update={"oracle_slots": hider.slots(task.oracle_slots, task.oracle or ())})
        for task in settings.tasks
    ]
    design = settings.design and settings.design.model_copy(update={"completion_url": None})
    defaults = {hider.name(tool): hider.slots(its) for tool, its in settings.defaults.items()}
    return settings.model_copy(update={"tasks": tasks, "defaults": defaults, "design": design})


def _items(items: pl.DataFrame, hider: Hider) -> pl.DataFrame:
    values = [hider.value(ANSWERS + item, value) for item, value in items["item", "value"].iter_rows()]
    names = (changed_texts(items[name], hider.name) for name in ("questionnaire", "item"))
    return items.with_columns(*names, value=pl.Series(values, dtype=pl.String))


def _annotations(given: Annotations, hider: Hider, timezone: str) -> Annotations:
    days = timedelta(hider.clock.offset.days)
    return Annotations(
        labels=Labels().extended(_labels(given.labels.every, hider)),
        tags=[Tag(hider.value("id", tag.interaction), hider.value("tags", tag.tag)) for tag in given.tags],
        exclusions=[
            part for exclusion in given.exclusions for part in _exclusions(exclusion, hider, timezone)
        ],
        enrollments=[_enrollment(enrollment, hider) for enrollment in given.enrollments],
        costs=[
            replace(cost, date=str(date.fromisoformat(cost.date) - days), note="") for cost in given.costs
        ],
        descriptions=dict.fromkeys(given.descriptions, ""),
    )


def _labels(labels: Sequence[Label], hider: Hider) -> list[Label]:
    """Their times keep only their order, which says whose word is the latest."""
    start, times = datetime.fromisoformat(NO_TIME), sorted({label.time for label in labels})
    new_times = {time: write_time(start + timedelta(seconds=place)) for place, time in enumerate(times)}
    return [
        replace(
            label,
            interaction=hider.value("id", label.interaction),
            labeler=pseudonym(label.labeler, Privacy.LABELER, hider.salt),
            oracle=tuple(sorted(map(hider.name, label.oracle))),
            oracle_slots=hider.slots(label.oracle_slots, label.oracle),
            time=new_times[label.time],
        )
        for label in labels
    ]


def _renamed(exclusion: Exclusion, hider: Hider) -> Exclusion:
    return replace(
        exclusion,
        participant=hider.value("participant", exclusion.participant),
        session=hider.value("session", exclusion.session),
        where={
            name: value if is_key(name) else hider.value(name, value)
            for name, value in exclusion.where.items()
        },
    )


def _exclusions(real: Exclusion, hider: Hider, timezone: str) -> Iterator[Exclusion]:
    """One that names days becomes a span for each, since the new clock's days hold other events."""
    where = {hider.keys.get(name, name): hider.value(name, value) for name, value in real.where.items()}
    shown = replace(
        _renamed(real, hider), where=where, reason=WITHHELD, created=hider.value("time", real.created)
    )
    start, end = (read_time(time, timezone) if time else None for time in (real.start, real.end))
    spans = [(start, end)]
    if "day" in where:
        named = [date.fromisoformat(day) for day in as_list(where.pop("day")) if day]
        days = ([read_time(str(day + timedelta(more)), timezone) for more in (0, 1)] for day in named)
        spans = [(max(first, start or first), min(last, end or last)) for first, last in days]
    for start, end in spans:
        if not (start and end and start >= end):
            yield replace(shown, start=hider.clock.start(start), end=hider.clock.end(end))


def _enrollment(enrollment: Enrollment, hider: Hider) -> Enrollment:
    return replace(
        enrollment,
        participant=hider.value("participant", enrollment.participant),
        steps=tuple(replace(step, tasks=tuple(map(hider.name, step.tasks))) for step in enrollment.steps),
        enrolled=hider.value("time", enrollment.enrolled),
        seen=hider.value("time", enrollment.seen),
        finished=hider.value("time", enrollment.finished),
        freed=hider.value("time", enrollment.freed),
    )


@dataclass(frozen=True)
class _AnonymousMetadata:
    """It offers only the dimensions in `_offered`, but can still tell what any exclusion matches."""

    _real: MetadataSource
    _hider: Hider
    _offered: Sequence[str]

    def names(self) -> Sequence[str]:
        return self._offered

    def columns(self, names: Collection[str]) -> Mapping[str, pl.Series]:
        wanted = {real: shown for real, shown in self._hider.keys.items() if shown in names}
        return {
            wanted[name]: changed_texts(column.cast(pl.String), partial(self._hider.value, name))
            for name, column in self._real.columns(wanted).items()
        }


@dataclass(frozen=True)
class _AnonymousArchive(Archive):
    _real: Archive
    _hider: Hider
    _trials: int

    def posted(self) -> int:
        return self._real.posted() - self._trials

    def bodies(self, seqs: Sequence[int]) -> dict[int, str]:
        return {
            seq: to_json(self._hider.event(msgspec.json.decode(body))).decode()
            for seq, body in self._real.bodies(seqs).items()
        }

    def runs(self) -> list[Run]:
        # A parser is named by a path or an address, which may say whose it is.
        return [run._replace(parser=WITHHELD, created=NO_TIME) for run in self._real.runs()]

    def results(self, run: Run) -> Iterator[RunResult]:
        for result in self._real.results(run):
            yield result._replace(
                interaction=self._hider.value("id", result.interaction),
                candidates=to_json(map(self._hider.name, json.loads(result.candidates))).decode(),
                error=result.error and WITHHELD,
                slots=result.slots and to_json(self._hider.slots(result.offered_slots)).decode(),
            )

    def cases(self, kind: CaseKind) -> list[Case]:
        return [Case(kind, NO_TIME, case.code, None, WITHHELD, "") for case in self._real.cases(kind)]

    def case_counts(self) -> Counter[tuple[CaseKind, str]]:
        return self._real.case_counts()
