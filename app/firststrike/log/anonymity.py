"""The anonymous form of a log. It is the only place where anything is hidden.

An anonymous `Analysis` is given this log and never the real one, so no result, page or file made from it can leak.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from threading import Condition
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl
from cachetools import cached
from pydantic_core import to_json

from firststrike.log import schema
from firststrike.log.building import keys_of
from firststrike.log.derived.answers import by_dimension
from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.log.derived.slot_columns import changed_texts
from firststrike.log.metadata import MetadataSource
from firststrike.log.study_log import Annotations, Archive, Log
from firststrike.model.annotations import Case, CaseKind, Run, RunResult, Tag
from firststrike.model.dimensions import METADATA, as_text, is_answer, is_metadata, metadata_values
from firststrike.model.events.fields import FIELDS, Privacy
from firststrike.model.questionnaires import AnswerRules
from firststrike.model.settings.study import CUSTOM, Settings, SlotMatch
from firststrike.model.slots import compared_as, frame_with, slots_with

WITHHELD = "withheld"
_PRIVACY = {
    **{field.name: field.privacy for field in FIELDS},
    **{column.name: column.privacy for column in schema.DERIVED},
    "score": Privacy.SHARED,
}
_SHARED_OF_A_CANDIDATE = ("id", "score")
_MEASURABLE = re.compile(r"\s*(true|false|[-+]?[\d.,]+(e[-+]?\d+)?)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Pseudonyms:
    """A study's new names: keyed hashes, the same in every export. Users have published them, so they must stay."""

    salt: str

    def of(self, name: str, privacy: Privacy) -> str:
        """What stands for a name. An empty text stays empty."""
        if privacy == Privacy.SHARED or not name:
            return name
        # Enough digits that no two names meet: one in a million for 1,000 participants or 10 million events.
        size = 5 if privacy == Privacy.PARTICIPANT else 9
        digest = hashlib.blake2b(
            name.encode(), key=self.salt.encode(), person=privacy.value.encode(), digest_size=size
        )
        return f"{privacy.value}-{digest.hexdigest()}"

    def of_frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Treats each column as its privacy says. An undeclared one of text is an error, never a leak."""
        hidden: list[pl.Series | pl.Expr] = []
        for column in frame:
            is_no_text = (
                column.dtype.is_integer() or column.dtype == pl.Boolean or column.name.startswith(CUSTOM)
            )
            privacy = _PRIVACY.get(column.name, Privacy.SHARED) if is_no_text else _PRIVACY[column.name]
            hide = partial(self.of, privacy=privacy)
            if privacy == Privacy.DROPPED:
                hidden.append(pl.lit(None, column.dtype).alias(column.name))
            elif privacy == Privacy.SLOTS:
                hidden.append(changed_texts(column, partial(frame_with, change=hide)))
            elif privacy != Privacy.SHARED:
                hidden.append(changed_texts(column, hide))
        return frame.with_columns(hidden)


@dataclass(frozen=True)
class _Hider:
    """Hides the stored records of one log, and keeps what its figures rest on.

    Attributes:
        measured: The keys of the metadata that custom measures are the means of. Their numbers stay.
        excluded_by: Those that exclusions go by. Their other values get pseudonyms.
        points: The answers that are no free text, each as its dimension and its value.
    """

    names: Pseudonyms
    slot_match: SlotMatch
    measured: Collection[str]
    excluded_by: Collection[str]
    answer_rules: AnswerRules
    points: Collection[tuple[str, str]]

    def event(self, stored: dict[str, Any]) -> dict[str, Any]:
        """A stored event, with each field treated as its privacy says."""
        shown: dict[str, Any] = {}
        for name, value in stored.items():
            privacy = Privacy.SHARED if name == "type" else _PRIVACY[name]
            if name == "candidates":
                shown[name] = [self._candidate(candidate) for candidate in value]
            elif name == "metadata":
                shown |= {name: kept} if (kept := self._metadata(value)) else {}
            elif privacy == Privacy.ANSWERS:
                shown[name] = {
                    item: self._answer(stored["questionnaire"], item, value[item]) for item in value
                }
            elif privacy == Privacy.SLOTS:
                shown[name] = self.slots(value)
            elif privacy != Privacy.DROPPED:
                shown[name] = self.names.of(value, privacy)
        return shown

    def _candidate(self, candidate: dict[str, Any]) -> dict[str, Any]:
        shown = {key: candidate[key] for key in _SHARED_OF_A_CANDIDATE if key in candidate}
        return shown | {"slots": self.slots(candidate["slots"])} if "slots" in candidate else shown

    def _answer(self, questionnaire: str, item: str, given: Any) -> Any:
        read = self.answer_rules.read(questionnaire, item, as_text(given))
        if read.is_free_text:
            return self.names.of(read.value, Privacy.ANSWERS)
        return read.value if isinstance(given, str) else given

    def settings(self, settings: Settings) -> Settings:
        """A task's right slots must still match the events'. The completion link may hold a code that pays."""
        tasks = [
            task.model_copy(update={"oracle_slots": self.slots(task.oracle_slots)}) for task in settings.tasks
        ]
        design = settings.design and settings.design.model_copy(update={"completion_url": None})
        return settings.model_copy(update={"tasks": tasks, "design": design})

    def slots(self, given: Any) -> Any:
        """Values that match under the study's setting get one pseudonym."""
        return slots_with(
            given, lambda value: self.names.of(compared_as(value, self.slot_match), Privacy.SLOTS)
        )

    def _metadata(self, metadata: dict[str, Any]) -> dict[str, str]:
        return {
            name.removeprefix(METADATA): self.value(name, value)
            for name, value in metadata_values(metadata)
            if name in self.measured or name in self.excluded_by
        }

    def value(self, name: str, value: Any) -> Any:
        """A value of a dimension, or a list of them."""
        if isinstance(value, list):
            return [self.value(name, item) for item in value]
        if value is None or (name in self.measured and _MEASURABLE.fullmatch(value)):
            return value
        if is_answer(name):
            return value if (name, value) in self.points else self.names.of(value, Privacy.ANSWERS)
        return self.names.of(value, Privacy.TEXT if is_metadata(name) else _PRIVACY[name])


def anonymous(log: Log) -> Log:
    """The log without anything that people typed or were called. Its figures are the same."""
    return log if log.about.salt is None else _anonymous(log, Pseudonyms(log.about.salt))


# Each is kept for as long as the log that it was made from.
@cached(WeakKeyDictionary[Log, Log](), key=lambda log, _: log, condition=Condition())
def _anonymous(log: Log, names: Pseudonyms) -> Log:
    answers, is_free_text = by_dimension(log.items), pl.col("is_free_text")
    hider = _Hider(
        names=names,
        slot_match=log.settings.slot_match,
        measured={measure.field for measure in log.settings.measures if is_metadata(measure.field)},
        excluded_by=keys_of(log.annotations.exclusions),
        answer_rules=AnswerRules(log.settings.questionnaires),
        points=set(answers.filter(~is_free_text).select("dimension", "value").iter_rows()),
    )
    without_free_text = set(answers.filter(~is_free_text.any().over("dimension"))["dimension"].unique())
    return Log(
        about=replace(log.about, salt=None),
        settings=hider.settings(log.settings),
        interactions=names.of_frame(log.interactions),
        ratings=names.of_frame(log.ratings),
        answers=names.of_frame(log.answers),
        items=_items(log.items, names),
        feedback=names.of_frame(log.feedback),
        # Under a pseudonym they would count wherever they were imported.
        trials=log.trials.clear(),
        practice=log.practice,
        annotations=_annotations(log.annotations, hider),
        archive=_AnonymousArchive(log.archive, hider),
        metadata=_AnonymousMetadata(log.metadata, hider, without_free_text),
    )


def _items(items: pl.DataFrame, names: Pseudonyms) -> pl.DataFrame:
    values = [
        names.of(value, Privacy.ANSWERS) if is_free_text else value
        for value, is_free_text in items.select("value", "is_free_text").iter_rows()
    ]
    return items.with_columns(value=pl.Series(values, dtype=pl.String))


def _annotations(given: Annotations, hider: _Hider) -> Annotations:
    names = hider.names
    return Annotations(
        labels=Labels().extended(
            [
                replace(
                    label,
                    interaction=names.of(label.interaction, Privacy.EVENT),
                    labeler=names.of(label.labeler, Privacy.LABELER),
                    oracle_slots=hider.slots(label.oracle_slots),
                )
                for label in given.labels.every
            ]
        ),
        tags=[
            Tag(names.of(tag.interaction, Privacy.EVENT), names.of(tag.tag, Privacy.TEXT))
            for tag in given.tags
        ],
        exclusions=[
            replace(
                exclusion,
                participant=exclusion.participant and names.of(exclusion.participant, Privacy.PARTICIPANT),
                session=exclusion.session and names.of(exclusion.session, Privacy.SESSION),
                reason=WITHHELD,
                where={name: hider.value(name, value) for name, value in exclusion.where.items()},
            )
            for exclusion in given.exclusions
        ],
        enrollments=[
            replace(enrollment, participant=names.of(enrollment.participant, Privacy.PARTICIPANT))
            for enrollment in given.enrollments
        ],
        costs=[replace(cost, note="") for cost in given.costs],
        descriptions=dict.fromkeys(given.descriptions, ""),
    )


@dataclass(frozen=True)
class _AnonymousMetadata:
    """It offers only the dimensions in `_shown`, but can still tell what any exclusion matches."""

    _real: MetadataSource
    _hider: _Hider
    _shown: Collection[str]

    def names(self) -> Sequence[str]:
        return [name for name in self._real.names() if name in self._shown] if self._shown else ()

    def columns(self, names: Collection[str]) -> Mapping[str, pl.Series]:
        real = self._real.columns(names)
        return {
            name: changed_texts(real[name].cast(pl.String), partial(self._hider.value, name)) for name in real
        }


@dataclass(frozen=True)
class _AnonymousArchive(Archive):
    _real: Archive
    _hider: _Hider

    def bodies(self, seqs: Sequence[int]) -> dict[int, str]:
        return {
            seq: to_json(self._hider.event(json.loads(body))).decode()
            for seq, body in self._real.bodies(seqs).items()
        }

    def runs(self) -> list[Run]:
        # A parser is named by a path or an address, which may say whose it is.
        return [run._replace(parser=WITHHELD) for run in self._real.runs()]

    def results(self, run: Run) -> Iterator[RunResult]:
        for result in self._real.results(run):
            yield result._replace(
                interaction=self._hider.names.of(result.interaction, Privacy.EVENT),
                error=result.error and WITHHELD,
                slots=result.slots and to_json(self._hider.slots(json.loads(result.slots))).decode(),
            )

    def cases(self, kind: CaseKind) -> list[Case]:
        return [case._replace(field=None, message=WITHHELD, payload="") for case in self._real.cases(kind)]

    def case_counts(self) -> Counter[tuple[CaseKind, str]]:
        return self._real.case_counts()
