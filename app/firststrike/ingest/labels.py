"""Takes labels and descriptions of representations, from a request or a spreadsheet."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from firststrike.errors import BadInput, quoted
from firststrike.evaluation.labels import Label, standing
from firststrike.events.problems import Rejected, Unreadable
from firststrike.events.schema import MAX_LIST, MAX_NAME, MAX_TEXT
from firststrike.events.tidy import storable
from firststrike.events.times import now, read_time, write_time
from firststrike.formats.json_events import read_stream
from firststrike.formats.reading import kind_of, open_grid
from firststrike.formats.repertoire import read_repertoire
from firststrike.formats.sources import Source
from firststrike.formats.spreadsheet.options import Options
from firststrike.formats.spreadsheet.records import Records
from firststrike.reports.view import View
from firststrike.settings import describe_invalid
from firststrike.store import annotations, event_log, studies

_Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(storable)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME), AfterValidator(storable)]
_LABEL_FIELDS = ("id", "interaction", "text", "situation", "oracle", "labeler", "status", "role", "time")


class SentLabel(BaseModel):
    """Names its interaction by id, or else every interaction with this text, and this situation if one is given."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    interaction: Name | None = None
    text: _Text | None = None
    situation: Name | None = None
    labeler: Name
    oracle: list[_Text] | None = Field(None, max_length=MAX_LIST, description="[] means that none exists.")
    status: Literal["labeled", "cannot_judge", "withdrawn"] = "labeled"
    role: Literal["labeler", "adjudicator"] = "labeler"
    time: Any = None


def _checked(item: Any, timezone: str) -> tuple[SentLabel, str | None]:
    if isinstance(item, Unreadable):
        raise Rejected(*item.problem)
    try:
        label = SentLabel.model_validate(
            {k: v for k, v in item.items() if v is not None} if isinstance(item, dict) else item
        )
    except ValidationError as error:
        field = next((storable(str(part)) for part in error.errors()[0]["loc"]), None)
        raise Rejected("invalid_value", field, storable(describe_invalid(error))) from None
    if label.interaction is None and label.text is None:
        raise Rejected("missing_field", "interaction", "A label needs interaction, or text.")
    if label.status == "labeled" and label.oracle is None:
        raise Rejected(
            "missing_field", "oracle", "oracle is required; [] means that no right representation exists."
        )
    return label, None if label.time is None else write_time(read_time(label.time, timezone))


def _targets(view: View, sent: Sequence[SentLabel]) -> dict[tuple[str | None, ...], list[str]]:
    ids, texts = (
        [s.interaction for s in sent if s.interaction],
        [s.text.strip() for s in sent if s.text is not None],
    )
    text = pl.col("text").str.strip_chars()
    wanted = pl.col("id").is_in(ids) | (text.is_in(texts) if texts else False)
    found: dict[tuple[str | None, ...], list[str]] = {}
    for name, said, situation in (
        view.log.interactions.select("id", text, "situation", keep=wanted)
        .filter("keep")
        .drop("keep")
        .iter_rows()
    ):
        for key in {(name,), (said, None), (said, situation)}:
            found.setdefault(key, []).append(name)
    return found


def store_labels(view: View, items: Sequence[Any], *, all_or_nothing: bool = False) -> dict[str, Any]:
    """A label that only repeats what its labeler already says is a duplicate."""
    rejected, checked, arrival = {}, {}, now()
    for index, item in enumerate(items):
        try:
            checked[index] = _checked(item, view.study.settings.timezone)
        except Rejected as rejection:
            rejected[index] = rejection.problem._asdict()
    targets, wanted = _targets(view, [sent for sent, _ in checked.values()]), list[tuple[Label, bool]]()
    for index, (sent, time) in checked.items():
        key = (sent.interaction,) if sent.interaction else (str(sent.text).strip(), sent.situation)
        if key not in targets:
            message = f"No interaction has the {'id' if sent.interaction else 'text and situation'} {quoted(key[0])}."
            rejected[index] = {"code": "no_such_interaction", "field": "interaction", "message": message}
        ids = tuple(sorted(set(sent.oracle or ()))) if sent.status == "labeled" else ()
        wanted += [
            (Label(name, sent.labeler, ids, sent.status, sent.role, time or arrival), bool(time))
            for name in targets.get(key, ())
        ]
    stored = 0 if rejected and all_or_nothing else _append(view, wanted)
    problems = [{"index": index, **problem} for index, problem in sorted(rejected.items())]
    return {"stored": stored, "duplicates": len(wanted) - stored, "rejected": problems}


def _append(view: View, wanted: list[tuple[Label, bool]]) -> int:
    with view.database.write() as connection:
        study = studies.lock(connection, view.study)
        known = (
            view.log.labels
            if study.annotations == view.loaded.annotations
            else annotations.labels(connection, study)
        )
        # Someone may have been erased since the view was opened.
        present = event_log.find(connection, study, {label.interaction for label, _ in wanted})
        known = [label for label in known if label.interaction in present]
        seen, current = (
            set(known),
            {label[:2]: label[2:5] for found in standing(known).values() for label in found},
        )
        new = []
        for label, dated in wanted:
            if label.interaction in present and (
                label not in seen if dated else current.get(label[:2]) != label[2:5]
            ):
                new.append(label)
                seen.add(label)
                current[label[:2]] = label[2:5]
        annotations.add_labels(connection, study, new)
    return len(new)


def import_labels(view: View, source: Source, options: Options, labeler: str | None) -> dict[str, Any]:
    """Stores nothing unless every row is good. Rows that nobody filled in are passed over."""
    places, items = [], []
    for place, record in _label_records(source, options):
        if isinstance(record, dict):
            if not {"oracle", "status"} & set(record):
                continue
            record = {"labeler": labeler, "interaction": record.pop("id", None)} | record
            record.pop("metadata", None)
            if status := record.get("status"):
                record["status"] = str(status).replace("can't", "cannot").replace(" ", "_")
        places.append(place)
        items.append(record)
    if not items:
        raise BadInput(
            "no_labels", f"{source.name} has no labels. It needs a column oracle, or --map COLUMN=oracle."
        )
    reply = store_labels(view, items, all_or_nothing=True)
    if problems := reply["rejected"]:
        listed = "\n".join(f"{places[problem['index']]}: {problem['message']}" for problem in problems[:20])
        raise BadInput("bad_rows", f"Nothing was stored: {len(problems):,} refused.\n{listed}")
    return reply


def _label_records(source: Source, options: Options) -> list[tuple[str, Any]]:
    if kind_of(source) == "json":
        with source.open_text(source.survey().encoding) as stream:
            return [(f"{source.name}, line {line}", item) for line, item in read_stream(stream)]
    records = Records(
        source.name, open_grid(source, options, _LABEL_FIELDS), options, _LABEL_FIELDS, sparse=True
    )
    records.survey()
    return [(f"{source.name}, row {row.number}", record) for row, record in records]


def import_repertoire(view: View, source: Source) -> int:
    described = read_repertoire(source)
    with view.database.write() as connection:
        annotations.describe(connection, view.study, described)
    return len(described)
