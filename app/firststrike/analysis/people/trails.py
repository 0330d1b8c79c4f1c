"""How far each participant has come, kept up event by event. Building the log would keep them waiting too long."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec
from pyroaring import BitMap

from firststrike.analysis.people.places import Asked
from firststrike.model.events.schema import TRIAL_PARTICIPANT


class _Event(msgspec.Struct):
    """The little that is read of a stored event."""

    seq: int
    id: str
    interaction: str | None = None
    participant: str | None = None
    session: str | None = None
    condition: str | None = None
    task: str | None = None
    questionnaire: str | None = None
    candidates: list[msgspec.Raw] | None = None
    outcome: str | None = None
    no_outcome: str | None = None
    accepted: str | None = None
    accepted_rank: int | None = None
    speed_rating: int | None = None


_decode = msgspec.json.Decoder(_Event).decode_lines


@dataclass
class Trail:
    """One person's `attempts`, as the ids of their interactions in each task, and the questionnaires `answered`."""

    attempts: dict[str, list[str]] = field(default_factory=dict)
    answered: set[Asked] = field(default_factory=set)
    has_logged: bool = False


def _whose(participant: str, session: str | None) -> tuple[str, str | None]:
    """All previews go by one name, so their sessions tell them apart."""
    return participant, session if participant == TRIAL_PARTICIPANT else None


class Trails:
    """Those of one study, up to the event `last_seq`. `no_outcome` is its setting, and `hidden` events don't count."""

    def __init__(self, no_outcome: str, hidden: BitMap | None = None) -> None:
        self.no_outcome, self.hidden, self.last_seq = no_outcome, hidden or BitMap(), 0
        self._people: defaultdict[tuple[str, str | None], Trail] = defaultdict(Trail)
        # By the interaction's id, since feedback may come first.
        self._outcomes: dict[str, str] = {}
        self._rated: set[str] = set()

    def add(self, pieces: Iterable[str], *, last_seq: int) -> None:
        """Takes the next events, as pieces of JSON Lines."""
        for piece in pieces:
            for event in sorted(_decode(piece), key=lambda event: event.seq):
                # A read that failed halfway is made again.
                if event.seq > self.last_seq and event.seq not in self.hidden:
                    self._note(event)
                    self.last_seq = event.seq
        self.last_seq = last_seq

    def _note(self, event: _Event) -> None:
        outcome = "accept" if event.accepted is not None or event.accepted_rank else event.outcome
        if event.interaction:
            if outcome:
                self._outcomes[event.interaction] = outcome
            if event.speed_rating:
                self._rated.add(event.interaction)
        elif event.participant:
            trail = self._people[_whose(event.participant, event.session)]
            trail.has_logged = True
            if event.questionnaire:
                trail.answered.add(Asked(event.questionnaire, event.condition))
            elif event.task:
                trail.attempts.setdefault(event.task, []).append(event.id)
                is_acted_on = (event.no_outcome or self.no_outcome) == "accept" and event.candidates != []
                if outcome or is_acted_on:
                    self._outcomes.setdefault(event.id, outcome or "accept")

    def of(self, participant: str, session: str | None = None) -> Trail:
        """A copy, since other threads add events."""
        trail = self._people.get(_whose(participant, session)) or Trail()
        return Trail(trail.attempts.copy(), trail.answered.copy(), trail.has_logged)

    def have_ended(self, attempts: Sequence[str]) -> bool:
        """Whether one of a task's attempts was accepted or given up."""
        return any(self._outcomes.get(attempt) in ("accept", "give_up") for attempt in attempts)

    def is_rated(self, attempts: Sequence[str]) -> bool:
        """Whether feedback has rated the speed of one of them."""
        return any(attempt in self._rated for attempt in attempts)

    def done_by(self, participant: str) -> set[str]:
        """The tasks that they have ended."""
        return {task for task, attempts in self.of(participant).attempts.items() if self.have_ended(attempts)}
