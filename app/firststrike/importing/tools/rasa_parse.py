"""Rasa's parse of one message, as its trackers, test results and /model/parse all give it."""

from typing import Any

from pydantic import Field

from firststrike.importing.tools.documents import Foreign

_FALLBACK = "nlu_fallback"
_NO_READING = ("cannot handle", "clarify", "error")


class Intent(Foreign):
    """It has no name where the classifier found none."""

    name: str = ""
    confidence: float | None = None


class _Entity(Foreign):
    entity: str
    value: Any = None
    role: str = ""
    start: int | None = None


class _Command(Foreign):
    """What Rasa Pro's model made of a message. `name` and `value` are a slot's, and `options` are flows."""

    command: str
    flow: str = ""
    name: str = ""
    value: Any = None
    options: list[str] = Field(default_factory=list)


class Parse(Foreign):
    """Rasa calls it `parse_data`."""

    intent: Intent | None = None
    intent_ranking: list[Intent] = Field(default_factory=list)
    entities: list[_Entity] | None = None
    commands: list[_Command] = Field(default_factory=list)

    @property
    def is_a_fallback(self) -> bool:
        """Whether the classifier was too unsure to act."""
        if self.commands:
            return all(each.command in _NO_READING for each in self.commands)
        return self.intent is not None and self.intent.name == _FALLBACK

    def candidates(self) -> list[dict[str, Any]]:
        """The fallback is no reading of the text, so it is left out. Entities go with every intent alike."""
        if self.commands:
            return self._commanded()
        ranking = self.intent_ranking or ([self.intent] if self.intent else [])
        slots = {} if self.entities is None else {"slots": self._slots()}
        return [
            {"id": intent.name, "score": intent.confidence, **slots}
            for intent in ranking
            if intent.name not in ("", _FALLBACK)
        ]

    def _commanded(self) -> list[dict[str, Any]]:
        """The flows that were started are one answer. Those that the bot asks the person to choose among are ranked."""
        readings = [each for each in self.commands if each.command not in _NO_READING]
        if not readings:
            return [{"id": flow} for each in self.commands for flow in each.options]
        slots = {each.name: each.value for each in readings if each.command == "set slot"}
        flows = {each.flow for each in readings if each.flow}
        others = {each.command for each in readings} - {"set slot"}
        return [{"id": "+".join(sorted(flows or others)) or "set slot", "slots": slots}]

    def _slots(self) -> dict[str, Any]:
        values: dict[str, dict[int, Any]] = {}
        for number, entity in enumerate(self.entities or ()):
            name = f"{entity.entity}.{entity.role}" if entity.role else entity.entity
            # Two extractors may find the same entity in the same place.
            place = ~number if entity.start is None else entity.start
            values.setdefault(name, {}).setdefault(place, entity.value)
        listed = {name: list(by_place.values()) for name, by_place in values.items()}
        return {name: items if len(items) > 1 else items[0] for name, items in listed.items()}
