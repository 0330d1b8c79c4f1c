"""What the anonymous form makes of each value. Nothing stays as it is unless it is known to be safe."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import polars as pl
import polars.selectors as cs

from firststrike.log import schema
from firststrike.log.clock import Clock
from firststrike.log.derived.slot_columns import changed_texts
from firststrike.model.dimensions import ANSWERS, METADATA, as_text, is_answer, is_key, metadata_values
from firststrike.model.events.fields import FIELDS, Privacy
from firststrike.model.questionnaires import AnswerRules
from firststrike.model.slots import SlotMatch, as_offered, compared_as, frame_with, in_form, with_calls_marked
from firststrike.trees.masking import masked

WITHHELD = "withheld"
_PRIVACY = {"type": Privacy.SHARED} | {each.name: each.privacy for each in (*schema.DERIVED, *FIELDS)}
# What a custom measure can read. A date such as 12.03.1985 is none of these.
_MEASURABLE = re.compile(
    r"true|false|[-+]?(\d*+[.,]?\d*(e[-+]?\d+)?|\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+(,\d+)?)",
    re.IGNORECASE,
)


def pseudonym(name: str, privacy: Privacy, salt: str) -> str:
    """A keyed hash, the same in every export of a study. Users have published these, so the recipe must stay."""
    if not name:
        return name
    # Enough digits that no two names meet: one in a million for 1,000 participants or 10 million events.
    size = 5 if privacy == Privacy.PARTICIPANT else 9
    digest = hashlib.blake2b(
        name.encode(), key=salt.encode(), person=privacy.value.encode(), digest_size=size
    )
    return f"{privacy.value}-{digest.hexdigest()}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Hider:
    """Hides the values of one log, and keeps what its figures rest on.

    Attributes:
        safe_names, safe_answers: Those that stay readable, as `known_safe.py` finds them.
        measured: The keys of the metadata that custom measures are the means of. Their numbers stay.
        keys: The other keys that exclusions go by, and the items that were answered, each with its new name.
    """

    salt: str
    clock: Clock
    safe_names: Collection[str]
    safe_answers: Collection[tuple[str, str]]
    measured: Collection[str]
    keys: Mapping[str, str]
    slot_match: SlotMatch
    answer_rules: AnswerRules

    def name(self, name: str) -> str:
        """A representation's id, a task, a situation, a questionnaire or an item."""
        return name if name in self.safe_names else pseudonym(name, Privacy.NAME, self.salt)

    def _bracket(self, label: str) -> str:
        # A hyphen would end the label.
        return self.name(label).replace("-", "_")

    def _slot_name(self, name: str) -> str:
        """Each key is judged by itself, and so alike whether it was sent nested or with dots."""
        return ".".join(map(self.name, name.split(".")))

    def _slot_value(self, value: str) -> str:
        """Values that match under the study's setting get one pseudonym."""
        return pseudonym(compared_as(value, self.slot_match), Privacy.SLOTS, self.salt)

    def slots(self, given: Any, ids: Sequence[str] = ()) -> Any:
        """The slots of these ids, in the same shape. Calls are marked, since a hidden id no longer lists them."""
        return in_form(with_calls_marked(given, ids), self._slot_value, self._slot_name, self.name)

    def value(self, name: str, value: Any) -> Any:
        """A value of a column or a dimension, or a list of them."""
        if isinstance(value, list):
            return [self.value(name, item) for item in value]
        if value is None or (name in self.measured and _MEASURABLE.fullmatch(value.strip())):
            return value
        if is_answer(name):
            return (
                value if (name, value) in self.safe_answers else pseudonym(value, Privacy.ANSWERS, self.salt)
            )
        return self._text(value, Privacy.TEXT if is_key(name) else _PRIVACY[name])

    def _text(self, text: str, privacy: Privacy) -> str:
        match privacy:
            case Privacy.SHARED:
                return text
            case Privacy.NAME:
                return self.name(text)
            case Privacy.TIME:
                return self.clock.shifted(datetime.fromisoformat(text))
            case Privacy.TREE:
                return self._bracket(text)
            case Privacy.SLOTS:
                return frame_with(text, self._slot_value, self._slot_name, self.name)
        return pseudonym(text, privacy, self.salt)

    def frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Treats each column as its privacy says. An undeclared one of text is an error, never a leak."""
        texts = frame.drop(cs.numeric() | cs.boolean() | cs.enum() | cs.datetime())
        return frame.with_columns(
            cs.datetime() - self.clock.offset,
            *(changed_texts(each, partial(self._text, privacy=_PRIVACY[each.name])) for each in texts),
        )

    def event(self, stored: dict[str, Any]) -> dict[str, Any]:
        """A stored event, with each field treated as its privacy says."""
        shown: dict[str, Any] = {}
        words: dict[str, str] = {}
        for name, value in stored.items():
            privacy = _PRIVACY[name]
            if privacy == Privacy.SHARED:
                shown[name] = value
            elif name == "candidates":
                shown[name] = [self._candidate(candidate, words) for candidate in value]
            elif name == "metadata":
                shown |= {name: kept} if (kept := self._metadata(value, stored["type"])) else {}
            elif name == "questionnaire":
                shown[name] = self.name(self.answer_rules.key_of(value))
            elif privacy == Privacy.ANSWERS:
                shown[name] = dict(self._answer(stored["questionnaire"], *given) for given in value.items())
            elif privacy == Privacy.TREE:
                shown[name] = masked(value, words, self._bracket)
            elif privacy == Privacy.SLOTS:
                ids = stored.get("oracle", ()) if name == "oracle_slots" else [stored.get("accepted", "")]
                shown[name] = self.slots(value, ids)
            elif privacy != Privacy.DROPPED:
                shown[name] = self.value(name, value)
        return shown

    def _candidate(self, candidate: dict[str, Any], words: dict[str, str]) -> dict[str, Any]:
        shown = {"id": self.name(candidate["id"])}
        if "score" in candidate:
            shown["score"] = candidate["score"]
        if "tree" in candidate:
            shown["tree"] = masked(candidate["tree"], words, self._bracket)
        slots = as_offered(candidate.get("slots"), candidate["id"])
        return shown if slots is None else shown | {"slots": self.slots(slots)}

    def _answer(self, questionnaire: str, name: str, given: Any) -> tuple[str, Any]:
        """An item goes by its key, since the name under which it was sent may say more."""
        read = self.answer_rules.read(questionnaire, name, as_text(given))
        shown = self.value(ANSWERS + read.item, read.value)
        return self.name(read.item), given if shown == read.value and not isinstance(given, str) else shown

    def _metadata(self, metadata: dict[str, Any], event_type: str) -> dict[str, str]:
        return {
            self.keys.get(name, name).removeprefix(METADATA): self.value(name, value)
            for name, value in metadata_values(metadata)
            if name in self.keys or (name in self.measured and event_type == "interaction")
        }
