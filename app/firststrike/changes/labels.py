"""Checks labels from a request or a spreadsheet, works out which interactions each is for, and stores them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json

from firststrike.analysis.results import Internal
from firststrike.errors import BadInput, NotFound, quoted
from firststrike.importing.options import Options
from firststrike.importing.reader import Sent
from firststrike.importing.sources.opening import Source
from firststrike.importing.study_files.label_file import read_labels
from firststrike.log.derived.labels_as_oracle import Labels, name_in_use
from firststrike.log.study_log import Log
from firststrike.model.annotations import Label
from firststrike.model.calls.replies import as_object
from firststrike.model.calls.right_answers import with_oracle_read
from firststrike.model.events.check import check_slots
from firststrike.model.events.problems import IndexedProblem, Problem, Rejected, Unreadable
from firststrike.model.events.schema import MAX_LIST, MAX_NAME, MAX_TEXT
from firststrike.model.events.tidy import replace_unstorable, storable
from firststrike.model.settings.study import describe_invalid
from firststrike.model.slots import in_words
from firststrike.model.times import now, read_time, write_time
from firststrike.store.database import Connection
from firststrike.store.rows import annotations, event_log
from firststrike.store.rows.studies import StoredStudy

_Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(storable)]
_Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME), AfterValidator(storable)]
# An id; or else a text, and a situation or None.
_Target = tuple[str | None, ...]
# An interaction, a labeler and a role.
_Seat = tuple[str, str, str]
_PROBLEMS_LISTED = 20
_ON_ARRIVAL = ""


class SentLabel(BaseModel):
    """Names its interaction by id, or else every interaction with this text, and this situation if one is given."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    interaction: _Name | None = None
    text: _Text | None = None
    situation: _Name | None = None
    labeler: _Name
    oracle: list[_Text] | None = Field(None, max_length=MAX_LIST, description="[] means that none exists.")
    oracle_slots: dict[str, Any] | None = Field(None, description="The right slots; {} means none.")
    status: Literal["labeled", "cannot_judge", "withdrawn"] = "labeled"
    role: Literal["labeler", "adjudicator"] = "labeler"
    time: Any = None
    sampled: bool | None = Field(
        None,
        description="Its input was drawn at random from the whole study. By default, as the labeler last said.",
    )
    drawn_from: int | None = Field(
        None, ge=1, lt=2**31, description="How many interactions the study had at that draw; by default, all."
    )

    @property
    def target(self) -> _Target:
        """What it names."""
        return (self.interaction,) if self.interaction else (str(self.text).strip(), self.situation)

    @property
    def precision(self) -> int:
        """Of two labels that reach one interaction, the one that names it more precisely counts."""
        return 2 if self.interaction else int(self.situation is not None)


@dataclass(frozen=True, kw_only=True)
class LabelPlan:
    """The labels to store. One that was sent with no time has the time `_ON_ARRIVAL`.

    `known` is the labels that the study had. `repeats` counts the items that only said what another says.
    """

    known: Labels
    wanted: list[Label]
    repeats: int
    rejected: list[IndexedProblem]


def plan_labels(log: Log, items: Sequence[Any]) -> LabelPlan:
    """Each item is checked by itself. Items that name a text give each of its interactions one label a labeler."""
    checked: dict[int, SentLabel] = {}
    rejected: dict[int, Problem] = {}
    for index, item in enumerate(items):
        try:
            checked[index] = _checked(item, log.settings.timezone)
        except Rejected as rejection:
            rejected[index] = rejection.problem
    _use_known_names(list(checked.values()), log.annotations.labels.labelers)

    targets = _targets(log, list(checked.values()))
    for index, sent in checked.items():
        if sent.target not in targets:
            named_by = "id" if sent.interaction else "text and situation"
            message = f"No interaction has the {named_by} {quoted(sent.target[0])}."
            rejected[index] = Problem("no_such_interaction", "interaction", message)
        elif sent.sampled and len(targets[sent.target]) > len(log.values("condition")):
            message = f"Several inputs have the text {quoted(sent.target[0])}. Name the one that was drawn by its id."
            rejected[index] = Problem("invalid_value", "sampled", message)
    repeats, conflicts = _repeats_and_conflicts(checked)
    rejected = conflicts | rejected
    kept = [sent for index, sent in checked.items() if index not in rejected and index not in repeats]
    return LabelPlan(
        known=log.annotations.labels,
        wanted=_wanted(kept, targets, log),
        repeats=len(repeats - rejected.keys()),
        rejected=[problem.at(index) for index, problem in sorted(rejected.items())],
    )


def _checked(item: Any, timezone: str) -> SentLabel:
    """With its oracle, its slots and its time in the stored form. Raises `Rejected`."""
    if isinstance(item, Unreadable):
        raise Rejected(*item.problem)
    if isinstance(item, dict):
        item = with_oracle_read({name: value for name, value in item.items() if value is not None})
        if (slots := as_object(item.get("oracle_slots"))) is not None:
            slots = replace_unstorable({"oracle_slots": slots}, [])["oracle_slots"]
            check_slots("oracle_slots", slots)
            item["oracle_slots"] = json.loads(to_json(slots, inf_nan_mode="strings"))
    try:
        label = SentLabel.model_validate(item)
    except ValidationError as error:
        field = next((storable(str(part)) for part in error.errors()[0]["loc"]), None)
        raise Rejected("invalid_value", field, storable(describe_invalid(error))) from None
    if label.labeler.isspace():
        raise Rejected("missing_field", "labeler", "A label needs its labeler's name.")
    if label.interaction is None and label.text is None:
        raise Rejected("missing_field", "interaction", "A label needs interaction, or text.")
    if label.status != "labeled":
        label.oracle, label.oracle_slots = [], None
    if label.status == "withdrawn":
        label.sampled = False
    if label.oracle is None:
        message = "oracle is required; [] means that no right representation exists."
        raise Rejected("missing_field", "oracle", message)
    label.oracle = sorted(set(label.oracle))
    if label.time is not None:
        label.time = write_time(read_time(label.time, timezone))
    return label


def _use_known_names(sent: Sequence[SentLabel], known: Sequence[str]) -> None:
    names, in_use = list(known), {}
    for label in sent:
        if label.labeler not in in_use:
            in_use[label.labeler] = name_in_use(label.labeler, names)
            names.append(in_use[label.labeler])
        label.labeler = in_use[label.labeler]


def _targets(log: Log, sent: Sequence[SentLabel]) -> dict[_Target, list[str]]:
    """The ids of the interactions named: by (id,), by (text, None) and by (text, situation)."""
    ids = [label.interaction for label in sent if label.interaction]
    texts = [label.text.strip() for label in sent if label.text is not None]
    text = pl.col("text").str.strip_chars()
    is_named = pl.col("id").is_in(ids)
    if texts:
        is_named |= text.is_in(texts)
    named = log.interactions.select("id", "text", "situation").filter(is_named).with_columns(text)
    targets: dict[_Target, list[str]] = {}
    for interaction, said, situation in named.iter_rows():
        for key in {(interaction,), (said, None), (said, situation)}:
            targets.setdefault(key, []).append(interaction)
    return targets


def _repeats_and_conflicts(checked: dict[int, SentLabel]) -> tuple[set[int], dict[int, Problem]]:
    """Among the items in which one labeler names one text at one time. Of those that agree, the last is kept."""
    alike: dict[tuple[_Target, str, str, str | None], list[int]] = {}
    for index, sent in checked.items():
        if not sent.interaction:
            alike.setdefault((sent.target, sent.labeler, sent.role, sent.time), []).append(index)
    repeats: set[int] = set()
    conflicts: dict[int, Problem] = {}
    for (target, labeler, *_), indexes in alike.items():
        answers = list(dict.fromkeys(_answer(checked[index]) for index in indexes))
        if len(answers) == 1:
            repeats.update(indexes[:-1])
            continue
        message = (
            f"{quoted(labeler)} gives the text {quoted(target[0])} conflicting answers, {answers[0]} and "
            f"{answers[1]}. Keep one, or name the interactions by id."
        )
        conflicts |= dict.fromkeys(indexes, Problem("conflict", "oracle", message))
    return repeats, conflicts


def _answer(sent: SentLabel) -> str:
    if sent.status != "labeled":
        return sent.status
    slots = "" if sent.oracle_slots is None else f" with {in_words(sent.oracle_slots)}"
    return f"{sent.oracle}{slots}"


def _wanted(kept: Sequence[SentLabel], targets: dict[_Target, list[str]], log: Log) -> list[Label]:
    reached = [(interaction, sent) for sent in kept for interaction in targets[sent.target]]
    most_precise: dict[_Seat, int] = {}
    for interaction, sent in reached:
        key = (interaction, sent.labeler, sent.role)
        most_precise[key] = max(most_precise.get(key, 0), sent.precision)
    wanted = []
    for interaction, sent in reached:
        if sent.precision == most_precise[interaction, sent.labeler, sent.role]:
            for role in _roles(sent, interaction, log):
                last = log.annotations.labels.of(interaction, sent.labeler, role)
                label = Label(
                    interaction,
                    sent.labeler,
                    tuple(sent.oracle or ()),
                    status=sent.status,
                    role=role,
                    time=sent.time or _ON_ARRIVAL,
                    oracle_slots=sent.oracle_slots,
                    **_draw(sent, last, log),
                )
                wanted.append(label)
    return wanted


def _draw(sent: SentLabel, last: Label | None, log: Log) -> dict[str, Any]:
    """An input stays in the sample when its labeler changes their mind."""
    if last and last.sampled and sent.sampled is not False:
        return {"sampled": True, "drawn_from": last.drawn_from}
    return {"sampled": True, "drawn_from": sent.drawn_from or len(log.interactions)} if sent.sampled else {}


def _roles(sent: SentLabel, interaction: str, log: Log) -> list[str]:
    """A withdrawal that names no role is of all that the person says: their label and their ruling."""
    if sent.status == "withdrawn" and "role" not in sent.model_fields_set:
        standing = log.annotations.labels.standing.get(interaction, ())
        return [label.role for label in standing if label.labeler == sent.labeler] or [sent.role]
    return [sent.role]


@dataclass(frozen=True, kw_only=True)
class LabelReceipt:
    """A label that only repeats what its labeler already says is a duplicate."""

    stored: int
    duplicates: int
    rejected: list[IndexedProblem]
    new: Internal[list[Label]]


def store_labels(connection: Connection, locked: StoredStudy, plan: LabelPlan) -> LabelReceipt:
    """Stores what is new in the plan."""
    known = annotations.labels(connection, locked, plan.known)
    # Someone may have been erased since the log was loaded.
    present = event_log.seqs_of(connection, locked, {label.interaction for label in plan.wanted})
    new = new_labels([label for label in plan.wanted if label.interaction in present], known)
    annotations.add_labels(connection, locked, new)
    return LabelReceipt(
        stored=len(new),
        duplicates=len(plan.wanted) + plan.repeats - len(new),
        rejected=plan.rejected,
        new=new,
    )


def _seat(label: Label) -> _Seat:
    return label.interaction, label.labeler, label.role


def _says_the_same(current: Label | None, label: Label) -> bool:
    if current is None:
        return label.status == "withdrawn"
    return replace(current, time=label.time) == label


def new_labels(wanted: Sequence[Label], known: Labels) -> list[Label]:
    """Those that say anything new, with the time of now if they came with none."""
    last = {_seat(label): label for label in wanted}
    interactions = {label.interaction for label in wanted}
    seen = {label for interaction in interactions for label in known.history.get(interaction, ())}
    current = {seat: known.of(*seat) for seat in last}
    # A list that changes its mind, and ends where things already stand, has been sent before.
    settled = {
        seat for seat in set(map(_seat, seen)) & last.keys() if _says_the_same(current[seat], last[seat])
    }
    arrival, new = now(), []
    for label in wanted:
        seat = _seat(label)
        if label.time == _ON_ARRIVAL:
            if seat in settled or _says_the_same(current[seat], label):
                continue
            label = replace(label, time=arrival)
        elif label in seen:
            continue
        new.append(label)
        seen.add(label)
        current[seat] = label
    return new


def plan_file(log: Log, source: Source, options: Options, *, labeler: str | None) -> LabelPlan:
    """Raises `BadInput` unless every row is good. `labeler` is for the rows that name none."""
    return plan_all(log, read_labels(source, options, labeler=labeler, known=_known_ids(log)))


def _known_ids(log: Log) -> set[str]:
    return {*log.representations, *log.annotations.descriptions}


def outcome_of(receipt: LabelReceipt, log: Log) -> str:
    """What an upload did. It names the ids that are new, since a typing mistake would be one."""
    new = {name for label in receipt.new for name in label.oracle} - _known_ids(log)
    said = f"{receipt.stored:,} labels stored, {receipt.duplicates:,} already there."
    return f"{said} The study has not seen these ids before: {quoted(sorted(new), 300)}." if new else said


def plan_all(log: Log, rows: Sequence[Sent]) -> LabelPlan:
    """Raises `BadInput`, with the places of the bad ones, unless all are good."""
    plan = plan_labels(log, [row.event for row in rows])
    if plan.rejected:
        places: dict[str, list[str]] = {}
        for problem in plan.rejected:
            places.setdefault(problem.message, []).append(rows[problem.index].place)
        listed = [
            f"{first}, and {len(others):,} more: {message}" if others else f"{first}: {message}"
            for message, (first, *others) in places.items()
        ]
        heading = f"Nothing was stored: {len(plan.rejected):,} refused."
        raise BadInput("bad_rows", "\n".join([heading, *listed[:_PROBLEMS_LISTED]]))
    return plan


def withdrawal_of(plan: LabelPlan) -> LabelPlan:
    """Takes back those of the plan's labels that still stand. What each of them replaced stands again."""
    known, wanted = plan.known, []
    for label in plan.wanted:
        if _says_the_same(known.of(*_seat(label)), label):
            withdrawn = replace(label, oracle=(), oracle_slots=None, status="withdrawn", sampled=False)
            wanted.append(replace(_replaced_by(label, known) or withdrawn, time=_ON_ARRIVAL))
    return LabelPlan(known=known, wanted=wanted, repeats=0, rejected=[])


def _replaced_by(standing: Label, known: Labels) -> Label | None:
    history = sorted(known.history.get(standing.interaction, ()), key=lambda label: label.time)
    theirs = [label for label in history if _seat(label) == _seat(standing)]
    return next((label for label in reversed(theirs) if not _says_the_same(label, standing)), None)


class Tags(BaseModel):
    """All of one interaction's failure tags."""

    interaction: _Name
    tags: list[_Name] = Field(max_length=50)


def set_tags(connection: Connection, locked: StoredStudy, sent: Tags) -> None:
    """Replaces one interaction's failure tags."""
    if not event_log.seqs_of(connection, locked, [sent.interaction]):
        raise NotFound("no_such_interaction", f"No interaction has the id {quoted(sent.interaction)}.")
    annotations.set_tags(connection, locked, sent.interaction, sent.tags)
