"""The demo's design, and simulated participants in it.

Their texts go through the real parsers; their typos, waits and answers are modelled.
"""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from firststrike.analysis.people.assignment import next_place, steps_of
from firststrike.demo.parsers import PARSERS, meant_slots, parser, words
from firststrike.demo.tutor import Representation, repertoire
from firststrike.model.annotations import Assigned, Enrollment
from firststrike.model.settings.study import Settings
from firststrike.model.times import write_time

PRACTICE_TASKS = 1
QUESTIONNAIRE: dict[str, Any] = {
    "key": "experience",
    "title": "Experience",
    "low": 1,
    "high": 5,
    "low_label": "Disagree",
    "high_label": "Agree",
    "score": "percent",
    "better": "higher",
    "items": [
        {"key": "understood", "text": "The tutor understood me."},
        {"key": "effort", "text": "I had to hunt for the words that it wanted.", "reversed": True},
        {"key": "attention", "text": "To show that you are reading, choose 2.", "expected": 2},
        {"key": "again", "text": "I would train with it again."},
    ],
    "scales": {"ease": ["understood", "effort"]},
}
OPENING: dict[str, Any] = {
    "key": "about",
    "title": "About you",
    "when": "start",
    "items": [
        {"key": "age", "text": "How old are you?", "type": "number"},
        {
            "key": "help_desk",
            "text": "Have you worked at a help desk?",
            "choices": ["No", "Briefly", "For years"],
        },
    ],
}
CLOSING: dict[str, Any] = {
    "key": "closing",
    "title": "Looking back",
    "when": "end",
    "items": [
        {"key": "preferred", "text": "Which tutor would you rather train with?", "choices": "conditions"},
        {"key": "why", "text": "What decided it?", "type": "text"},
    ],
}
_CONSENT = (
    "You will train for a broadband help desk with two versions of a tutor. It takes about three minutes.\n\n"
    "What you type, how long it takes and your answers are stored on this server under a code. You can stop at any time."
)
_INSTRUCTIONS = (
    "Each task gives you something to say to a customer. Put it in your own words, and pick what you meant."
)


def design_settings(*, tasks_in_a_condition: int, participants: int | None = None) -> dict[str, Any]:
    """For the playground too. Everyone meets both parsers, after a practice task, and answers a questionnaire on each."""
    items = repertoire()[: PRACTICE_TASKS + tasks_in_a_condition * len(PARSERS)]
    return {
        "design": {
            "kind": "within",
            "conditions": list(PARSERS),
            "participants": participants,
            "completion_url": "/playground?cc=TUTOR-1994",
            "consent": _CONSENT,
            "instructions": _INSTRUCTIONS,
        },
        "tasks": [
            {
                "id": f"task-{number:02}",
                "goal": item.goal,
                "oracle": [item.id],
                "situation": item.situation,
                "practice": number < PRACTICE_TASKS,
            }
            for number, item in enumerate(items)
        ],
        "questionnaires": [OPENING, QUESTIONNAIRE, CLOSING],
    }


PARTICIPANTS = 24
SIZES = (42, 54, 66)
DESIGN = design_settings(tasks_in_a_condition=18, participants=PARTICIPANTS)
# The first is a pilot, and is excluded. The other two are there for the Participants page to flag.
_PILOT, _DROPOUT, _CARELESS = "sim-01", "sim-09", "sim-17"
_TYPO_RATE_OF_PHONES = 0.17
_FIRST_DAY = 1_772_442_000  # 2026-03-02 09:00 UTC
_PARSE_MS_PER_REPRESENTATION = {"concepts": 6.0, "keywords": 1.0}

Json = dict[str, Any]


@dataclass
class _Person:
    rng: random.Random
    name: str
    clock: float
    typo_rate: float
    plainness: float
    patience: float
    notices_ms: float
    network_ms: float

    @property
    def device(self) -> str:
        """Those who misspell most are taken to be on a phone."""
        return "phone" if self.typo_rate > _TYPO_RATE_OF_PHONES else "laptop"

    def misspell(self, text: str) -> str:
        def slip(word: str) -> str:
            if len(word) < 5 or self.rng.random() > self.typo_rate:
                return word
            at = self.rng.randrange(1, len(word) - 1)
            return word[:at] + self.rng.choice(["", word[at] * 2]) + word[at + 1 :]

        return " ".join(map(slip, words(text)))

    def rate(self, latency_ms: float) -> int:
        return max(1, min(5, round(5.4 - 1.8 * latency_ms / self.notices_ms + self.rng.gauss(0, 0.45))))

    @property
    def is_careless(self) -> bool:
        """Types one word, takes whatever comes first, and ticks the same point on every scale."""
        return self.name == _CARELESS

    def answer(self, sitting: list[Json]) -> Json:
        """People feel more understood the fewer attempts they needed."""
        ease = len({event["task"] for event in sitting}) / len(sitting)
        # Some are easier to please, which makes a person's answers agree.
        mood = 6 * ease - 1.4 + random.Random(self.name).gauss(0, 0.7)
        felt = (max(1, min(5, round(mood + self.rng.gauss(0, 0.45)))) for _ in range(3))
        answers = {"understood": next(felt), "effort": 6 - next(felt), "attention": 2, "again": next(felt)}
        return dict.fromkeys(answers, 5) if self.is_careless else answers

    def negotiate(self, goal: Representation, condition: str, size: int, practice: float) -> Iterator[Json]:
        rng, engine = self.rng, parser(condition, size)
        ways = rng.sample(goal.phrasings, len(goal.phrasings))
        # With practice, people learn to use the tutor's own words.
        if rng.random() < self.plainness + 0.35 * practice:
            ways.sort(key=lambda way: way != goal.phrasings[0])
        if self.is_careless:
            ways = [rng.choice(("router", "bill", "line", "email"))]
        started = round(self.clock, 3)
        for turn, way in enumerate(ways, 1):
            self.clock += rng.uniform(1, 4) if self.is_careless else rng.uniform(8, 40)
            text = self.misspell(way)
            candidates = engine.parse(text, goal.situation)
            parse_ms = _PARSE_MS_PER_REPRESENTATION[condition] * size * rng.lognormvariate(0, 0.45)
            latency_ms = parse_ms + self.network_ms * rng.lognormvariate(0, 0.6)
            event: Json = {
                "time": round(self.clock, 3),
                "started": started,
                "situation": goal.situation,
                "text": text,
                "candidates": [
                    c | {"tree": engine.tree(text)} if rank == 0 else c for rank, c in enumerate(candidates)
                ],
                "oracle_tree": _gold_tree(way, text),
                "parse_ms": round(parse_ms, 1),
                "latency_ms": round(latency_ms, 1),
                "speed_rating": self.rate(latency_ms),
                "repertoire_size": size,
                "oracle_slots": meant_slots(words(way)),
                "metadata": {
                    "simulated": True,
                    "goal": goal.id,
                    "device": self.device,
                    "words": len(text.split()),
                },
            }
            offered = [candidate["id"] for candidate in candidates]
            if self.is_careless and offered:
                event["accepted"] = offered[0]
            elif goal.id in offered and rng.random() < 0.97:
                event["accepted"] = goal.id
            elif offered and rng.random() < 0.04:
                event["accepted"] = offered[0]
            else:
                event["outcome"] = (
                    "reject" if turn < len(ways) and rng.random() < self.patience else "give_up"
                )
            yield event
            self.clock += latency_ms / 1000
            if event.get("outcome") != "reject":
                return


def _gold_tree(meant: str, typed: str) -> str:
    """The phrases of the text as it was meant, over the words as they were typed."""
    head, *leaves = parser("concepts").tree(meant).split("(W ")
    return head + "".join(
        f"(W {word}{leaf[leaf.index(')') :]}" for word, leaf in zip(typed.split(), leaves, strict=True)
    )


def simulate() -> tuple[list[Json], list[Enrollment]]:
    """A within-subject study in three waves, each with a larger repertoire. The same on every run."""
    rng, settings = random.Random(1994), Settings().changed(DESIGN)
    assert settings.design
    events: list[Json] = []
    enrolled: list[Enrollment] = []
    # The pilot's place and the dropout's go to two more.
    count = PARTICIPANTS + 2
    for index in range(count):
        person = _Person(
            rng,
            name=f"sim-{index + 1:02}",
            clock=_FIRST_DAY + index // 4 * 86_400 + index % 4 * 5_400,
            typo_rate=rng.betavariate(2, 9),
            plainness=rng.uniform(0, 0.3),
            patience=rng.uniform(0.75, 1),
            notices_ms=rng.uniform(450, 900),
            network_ms=rng.uniform(50, 180),
        )
        holders = Counter(
            (one.arm, one.rotation) for one in enrolled if one.participant not in (_PILOT, _DROPOUT)
        )
        arm, rotation = next_place(settings.design, holders, rng)
        steps = steps_of(settings.design, settings.tasks, arm=arm, rotation=rotation)
        came = _written(person.clock)
        stays = person.name != _DROPOUT
        theirs = [_response(person, OPENING, _about(person))]
        for step in steps if stays else steps[:1]:
            theirs += _sitting(person, step, size=SIZES[index * len(SIZES) // count])
        events += [*theirs, _response(person, CLOSING, _preference(person, theirs))] if stays else theirs
        left = _written(person.clock)
        enrolled.append(
            Enrollment(
                participant=person.name,
                steps=steps,
                rotation=rotation,
                enrolled=came,
                seen=left,
                finished=left if stays else None,
            )
        )
    return [event | {"id": f"sim-{number}"} for number, event in enumerate(events, 1)], enrolled


def _response(person: _Person, form: Json, answers: Json) -> Json:
    event = {"type": "answers", "time": round(person.clock, 3), "participant": person.name}
    return event | {"questionnaire": form["key"], "answers": answers, "metadata": {"simulated": True}}


def _about(person: _Person) -> Json:
    own = random.Random(person.name)
    return {
        "age": round(own.triangular(18, 65, 27)),
        "help_desk": own.choice(("No", "No", "Briefly", "For years")),
    }


def _preference(person: _Person, events: list[Json]) -> Json:
    """People lean to the tutor that took them fewer attempts."""
    own, attempts = (
        random.Random(person.name),
        Counter(event["condition"] for event in events if "text" in event),
    )
    return {"preferred": min(PARSERS, key=lambda name: attempts[name] + own.gauss(0, 6))}


def _sitting(person: _Person, step: Assigned, *, size: int) -> list[Json]:
    """One condition's tasks, then the overall rating and the questionnaire."""
    goals = {task["id"]: goal for task, goal in zip(DESIGN["tasks"], repertoire(), strict=False)}
    who: Json = {"participant": person.name, "condition": step.condition}
    worked: list[Json] = [
        who | event | {"task": task}
        for turn, task in enumerate(step.tasks)
        for event in person.negotiate(goals[task], step.condition, size, turn / len(step.tasks))
    ]
    person.clock += 30
    afterwards = who | {
        "time": round(person.clock, 3),
        "metadata": {"simulated": True, "device": person.device},
    }
    overall = person.rate(sum(event["latency_ms"] for event in worked) / len(worked))
    return [
        *worked,
        afterwards | {"type": "rating", "speed_rating": overall},
        afterwards
        | {"type": "answers", "questionnaire": QUESTIONNAIRE["key"], "answers": person.answer(worked)},
    ]


def _written(clock: float) -> str:
    return write_time(datetime.fromtimestamp(clock, UTC))
