"""Rasa's parse of one message, as its trackers, test results and /model/parse all give it."""

from typing import Any

from pydantic import Field

from firststrike.formats.readers.tools.documents import Foreign

FALLBACK = "nlu_fallback"


class Intent(Foreign):
    """It has no name where the classifier found none."""

    name: str = ""
    confidence: float | None = None


class _Entity(Foreign):
    entity: str
    value: Any = None
    role: str = ""
    start: int | None = None


class Parse(Foreign):
    """Rasa calls it `parse_data`."""

    intent: Intent | None = None
    intent_ranking: list[Intent] = Field(default_factory=list)
    entities: list[_Entity] | None = None

    @property
    def is_a_fallback(self) -> bool:
        """Whether the classifier was too unsure to act."""
        return self.intent is not None and self.intent.name == FALLBACK

    def candidates(self) -> list[dict[str, Any]]:
        """The fallback is no reading of the text, so it is left out. Entities go with every intent alike."""
        ranking = self.intent_ranking or ([self.intent] if self.intent else [])
        slots = {} if self.entities is None else {"slots": self._slots()}
        return [
            {"id": intent.name, "score": intent.confidence, **slots}
            for intent in ranking
            if intent.name not in ("", FALLBACK)
        ]

    def _slots(self) -> dict[str, Any]:
        values: dict[str, dict[object, Any]] = {}
        for place, found in enumerate(self.entities or ()):
            name = f"{found.entity}.{found.role}" if found.role else found.entity
            # Two extractors may find the same entity in the same place.
            values.setdefault(name, {}).setdefault(
                ~place if found.start is None else found.start, found.value
            )
        return {
            name: list(own.values()) if len(own) > 1 else own.popitem()[1] for name, own in values.items()
        }
