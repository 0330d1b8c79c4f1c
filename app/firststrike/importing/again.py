"""Importing again: recognizes the rows and the files that a study has had before."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import islice
from typing import Any

from firststrike.errors import Conflict, Refusal
from firststrike.importing.advice import Answer, Question, Remark, warning
from firststrike.importing.catalog import Files
from firststrike.importing.destination import Destination
from firststrike.importing.options import Options
from firststrike.importing.preview import CheckedFile
from firststrike.importing.reader import Reading
from firststrike.importing.sources.opening import Source
from firststrike.lazy import cached_property
from firststrike.model.annotations import ImportedFile
from firststrike.model.events.batch import Batch, Receipt
from firststrike.model.events.check import Event
from firststrike.store.staging import Staging

_OPENING = 10
_WHO_SAID_WHAT = ("text", "participant", "condition")
_LIKE_STORED_EVENTS = "Some rows have the person, time, condition and text of stored events"
_THE_SAME = Answer("they are the same interactions", "equal_rows", "same")
_NOT_THE_SAME = Answer("they are other interactions that happen to be equal", "equal_rows", "new")
# These name other files, or are not the user's.
_NOT_KEPT = ("qrels", "gold", "defined")
# These describe the program that wrote a file, so they hold for another with the same columns.
_OF_THE_COLUMNS = ("mapping", "list_separator", "blank", "none", "empty_is_none", "row_per_candidate")
# Equal rows under another of these are more data.
_SET_APART = ("condition", "participant", "session")


class Recognizer:
    """Tells which rows of one file the study has already. A row is known by its id, or else by its content."""

    def __init__(self, file: CheckedFile, into: Destination, staging: Staging) -> None:
        self._file, self._into, self._staging = file, into, staging
        self._are_all_new = file.reading.options.equal_rows == "new" and file.reading.source is not None
        staging.start_file()

    def with_ids(self, events: Sequence[Any]) -> list[Any]:
        """Gives each event that has no id one from its content, and from how often that came in the file.

        So a second import of a file adds nothing, while two equal rows stay two.
        """
        nameless = [index for index, event in enumerate(events) if _lacks_an_id(event)]
        digests = [content_digest(events[index]) for index in nameless]
        suffix = f"-{self._file.reading.fingerprint[:8]}" if self._are_all_new else ""
        named = list(events)
        for index, digest, count in zip(nameless, digests, self._staging.count(digests), strict=True):
            named[index] = events[index] | {"id": f"{digest}-{count}{suffix}"}
        return named

    @cached_property
    def _unrecorded(self) -> dict[int, list[int]]:
        """By identity, what came of each stored event that no import's record holds."""
        results: dict[int, list[int]] = {}
        for event in () if self._are_all_new else self._into.unrecorded():
            identity, result = _marks_of(event)
            results.setdefault(identity, []).append(result)
        return results

    def revise(self, receipt: Receipt, batch: Batch, events: Sequence[Any]) -> None:
        """`receipt` went by ids. A row that was once read another way has another made id, but the same identity."""
        file, is_new = self._file, dict.fromkeys(receipt.stored, True)
        for index in islice(batch.events, _OPENING - len(file.opening)):
            file.opening.append(repr([events[index].get(name) for name in _WHO_SAID_WHAT]))
        for index, event in batch.events.items():
            if events[index] is batch.sent[index] or index in receipt.rejected:
                continue
            is_known = self._unrecorded and self._takes_an_unrecorded(event, has_a_new_id=index in is_new)
            if is_known and is_new.pop(index, False):
                receipt.duplicates.append(index)
                file.reading.say(warning(f"{_LIKE_STORED_EVENTS}, which stay as they are.", _NOT_THE_SAME))
            file.anonymous[index in is_new] += event.sent_time is None
        receipt.stored = list(is_new)

    def _takes_an_unrecorded(self, event: Event, *, has_a_new_id: bool) -> bool:
        """Whether it is one of them. Each is taken once. With no time, another answer may well be another event."""
        identity, result = _marks_of(event)
        results, reading = self._unrecorded.get(identity), self._file.reading
        if not results:
            return False
        if result in results:
            results.remove(result)
            return True
        if has_a_new_id and event.sent_time is None and not reading.options.equal_rows:
            text = f"{reading.name}: {_LIKE_STORED_EVENTS}, but other candidates or outcomes."
            raise Question("equal_rows", text, _THE_SAME, _NOT_THE_SAME)
        results.pop()
        return True


def _lacks_an_id(event: Any) -> bool:
    return isinstance(event, dict) and event.get("id") in (None, "")


def content_digest(event: dict[str, Any]) -> str:
    """Stored ids depend on this recipe: changing it would double every file that is imported again."""
    content = {name: value for name, value in event.items() if value is not None and name != "id"}
    try:
        text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    except (RecursionError, ValueError):
        text = ""
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()


def _marks_of(event: Event) -> tuple[int, int]:
    """Hashes of who said what, when and in which condition, and of what came of it."""
    content = json.loads(event.body)
    # The first release took R's NA for a name.
    names = (None if (name := content.get(field)) == "NA" else name for field in ("participant", "condition"))
    identity = (event.type, event.interaction, event.sent_time, content.get("text"), *names)
    offered = (candidate["id"] for candidate in content.get("candidates", ()))
    result = (content.get("outcome"), content.get("accepted") or None, content.get("accepted_rank"), *offered)
    return hash(identity), hash(result)


def said(options: Options) -> dict[str, Any]:
    """The options that were given, as JSON would hold them."""
    given = {
        field.name: getattr(options, field.name) for field in fields(Options) if field.name not in _NOT_KEPT
    }
    return dict(json.loads(json.dumps({name: value for name, value in given.items() if value})))


def open_recalling(
    sources: Sequence[Source], options: Options, earlier: Sequence[ImportedFile], *, recall: bool = True
) -> Iterator[Reading]:
    """Each file as events. With `recall`, an option that is not given is as it was before."""
    files = Files(sources, options)
    newest_first = [file for file in reversed(earlier) if file.options is not None]
    for source in files.sources:
        if reading := _open(files, source, newest_first, recall):
            yield reading


def _open(files: Files, source: Source, newest_first: Sequence[ImportedFile], recall: bool) -> Reading | None:
    options = files.options
    if same := next((file for file in newest_first if file.fingerprint == source.fingerprint != ""), None):
        before = same.options or {}
        recalled = _not_given(before, options) if recall else {}
        # Under another answer about equal rows, its own would get other ids.
        reading = files.open(
            source, replace(replace(options, **recalled), equal_rows=before.get("equal_rows"))
        )
        how = ", and is read as it was then" if recalled else ""
        return _saying(reading, f"This file was in import {same.number}, as {same.name}{how}.")
    reading = files.open(source, options)
    if recall and reading and not reading.headings:
        reading = _as_a_known_table(files, source, newest_first) or reading
    if not (reading and reading.headings and recall):
        return reading
    alike = [file for file in newest_first if file.headings == _digest(reading.headings)]
    if not alike:
        return reading
    file = next((file for file in alike if file.name == source.name), alike[0])
    # Under the same name it is a later version, for which what was filled in holds too.
    holding = (*_OF_THE_COLUMNS, "fill") if file.name == source.name else _OF_THE_COLUMNS
    recalled = {
        name: value for name, value in _not_given(file.options or {}, options).items() if name in holding
    }
    if not recalled:
        return reading
    text = f"It has the columns of {file.name} in import {file.number}, and is read as that was."
    return _saying(files.open(source, replace(options, **recalled)), text)


def _as_a_known_table(files: Files, source: Source, newest_first: Sequence[ImportedFile]) -> Reading | None:
    """It looks like another tool's log, but a file with its columns may have been read as a plain table."""
    mapped = {file.headings: (file.options or {}).get("mapping") for file in reversed(newest_first)}
    for headings, mapping in mapped.items():
        with suppress(Refusal):
            plain = files.open(source, replace(files.options, mapping=mapping)) if mapping else None
            if plain and plain.headings and _digest(plain.headings) == headings:
                return plain
    return None


def _not_given(before: Mapping[str, Any], options: Options) -> dict[str, Any]:
    given = {*said(options), *(["fill"] if options.condition_per_file else [])}
    return {name: value for name, value in before.items() if name not in given}


def _saying(reading: Reading | None, text: str) -> Reading | None:
    if reading:
        reading.remarks.insert(0, Remark(text))
    return reading


def described(checked: CheckedFile) -> ImportedFile:
    """What an import's record keeps of a file. Headings are hashed, since one may be a person's name."""
    reading = checked.reading
    conditions = [
        *_headings_of(reading, "condition"),
        *(value for name, value in sorted(reading.options.fill.items()) if name in _SET_APART),
    ]
    return ImportedFile(
        name=reading.name,
        fingerprint=reading.fingerprint,
        headings=_digest(reading.headings),
        texts=_digest(
            [
                reading.table.sheet if reading.table else None,
                *_headings_of(reading, "text"),
                *filter(None, [reading.options.questionnaire]),
            ]
        ),
        conditions=_digest(conditions) if conditions else None,
        opening=_digest(checked.opening),
        options=said(reading.options),
        unit=reading.unit,
        account=dict(+checked.account),
        anonymous_rows=checked.anonymous.total(),
    )


def check_against_other_files(
    checked: CheckedFile, beside: Sequence[CheckedFile], earlier: Sequence[ImportedFile]
) -> None:
    """Raises a `Refusal` if its rows might count twice. `beside` are the files before it in this import."""
    _check_the_overlap(checked, beside, earlier)
    _refuse_to_double(checked, earlier)


def _check_the_overlap(
    checked: CheckedFile, beside: Sequence[CheckedFile], earlier: Sequence[ImportedFile]
) -> None:
    """Equal rows are the same ones if one file holds all of another, as a longer log does. Else it is unclear."""
    reading, shared, new = checked.reading, checked.anonymous[False], checked.anonymous[True]
    if (
        not shared
        or reading.options.equal_rows
        or not (new or any(other.anonymous[True] for other in beside))
    ):
        return
    others = [(file.name, file.anonymous_rows) for file in earlier]
    others += [(other.reading.name, other.anonymous.total()) for other in beside]
    sizes = [size for _, size in others if size]
    is_known = reading.name in dict(others) or any(
        file.fingerprint == reading.fingerprint for file in earlier
    )
    is_a_version = is_known or not new or shared in (*sizes, sum(sizes))
    text = f"{shared:,} of the rows equal rows of another file, and have no id or time to tell them apart."
    if sizes and not is_a_version:
        raise Question("equal_rows", f"{reading.name}: {text}", _THE_SAME, _NOT_THE_SAME)
    reading.say(warning(f"{text} They count once.", _NOT_THE_SAME))


def _refuse_to_double(checked: CheckedFile, earlier: Sequence[ImportedFile]) -> None:
    """Read another way, a file's rows get other ids. They are more data only if they are other texts, or of
    another condition or person.
    """
    now, counts = described(checked), checked.account
    for file in earlier:
        is_read_anew = file.fingerprint == now.fingerprint and file.options != now.options
        if is_read_anew and counts["stored"] and counts["already there"] < file.account.get("stored", 0):
            text = f"This file is already in the study, as import {file.number}, where it was read in another way."
            if file.texts == now.texts and file.conditions in (None, now.conditions):
                message = f"{now.name}: {text} Undo that import first, or its rows would count twice."
                raise Conflict("would_double", message)
            if not checked.reading.options.questionnaire:
                checked.reading.say(warning(f"{text} If that was a mistake, undo it."))
        elif (
            file.opening == now.opening
            and not checked.reading.options.questionnaire
            and counts["stored"]
            and counts["already there"] < len(checked.opening)
        ):
            text = (
                f"It begins with the same texts, people and conditions as {file.name} in import {file.number}, but "
                "its rows differ in something else, so they are new. If it is an edited copy, undo that import."
            )
            checked.reading.say(warning(text))


def _headings_of(reading: Reading, field: str) -> list[str]:
    return [column.heading for column in reading.columns if column.field == field]


def _digest(names: Sequence[str | None]) -> str:
    return hashlib.sha256(ascii(list(names)).encode()).hexdigest()
