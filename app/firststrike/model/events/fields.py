"""Every field of an event, defined once.

`FIELDS` drives validation, the columns in memory, grouping and filters, the commands' options, the filter bar,
the headings that an import knows, the codebook and the anonymous form.
"""

from dataclasses import dataclass
from enum import Enum, auto

EVENT_TYPES = ("interaction", "feedback", "rating", "answers")
_INTERACTION = ("interaction",)
_WITH_FEEDBACK = ("interaction", "feedback")


class Kind(Enum):
    """What a field holds. `events.schema` says how each kind is checked, and `log.schema` how it is held."""

    ID = auto()  # Short text that seldom repeats.
    NAME = auto()  # Short text that many events share.
    TEXT = auto()
    TREE = auto()
    REPRESENTATION = auto()
    REPRESENTATIONS = auto()
    CANDIDATES = auto()
    OUTCOME = auto()
    SILENCE = auto()
    COUNT = auto()
    FROM_ONE = auto()
    MILLISECONDS = auto()
    TIME = auto()
    DATE = auto()
    SLOTS = auto()
    ANSWERS = auto()
    OBJECT = auto()


class Privacy(Enum):
    """What becomes of a value in the anonymous form. A letter means a pseudonym that begins with it."""

    SHARED = "shared"
    DROPPED = "dropped"
    # It moves by the study's one offset.
    TIME = "time"
    # Its words go, and its brackets' labels are names.
    TREE = "tree"
    # It stays only if it is known to be safe.
    NAME = "X"
    PARTICIPANT = "P"
    SESSION = "S"
    NEGOTIATION = "N"
    # Ids often hold a participant's name. An id keeps one pseudonym wherever it stands.
    EVENT = "E"
    LABELER = "L"
    # Equal texts get equal pseudonyms, so that conditions can still be paired by their inputs.
    TEXT = "T"
    # A slot's name is a name, and values that match get equal pseudonyms.
    SLOTS = "V"
    # Points on a scale stay, and whatever else was typed gets a pseudonym.
    ANSWERS = "A"


@dataclass(frozen=True, kw_only=True)
class Field:
    """One field of an event.

    Attributes:
        events: The event types that may carry it. With none, it is derived and can't be sent.
        required_in: The event types that must carry it.
        synonyms: Other headings that an import takes for it, in lower case and without spaces.
        is_dimension: Whether figures can be grouped and filtered by it.
    """

    name: str
    kind: Kind
    meaning: str
    privacy: Privacy
    events: tuple[str, ...] = _INTERACTION
    required_in: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()
    is_dimension: bool = False

    @property
    def label(self) -> str:
        """The name as pages write it, such as "Parser version". A key of the metadata stays as it was logged."""
        source, _, key = self.name.partition(".")
        if source == "answers" and key:
            return f"answer to {key}"
        if key:
            return f"{key} (metadata)" if key.lower() in FIELDS_BY_NAME else key
        return self.name.replace("_", " ").capitalize()


# Events are stored with their fields in this order. Keep it, and keep metadata last.
FIELDS = (
    Field(
        name="id",
        kind=Kind.ID,
        meaning="The event's id.",
        privacy=Privacy.EVENT,
        events=EVENT_TYPES,
        synonyms=("eventid", "interactionid"),
    ),
    Field(
        name="time",
        kind=Kind.TIME,
        meaning="When it happened.",
        privacy=Privacy.TIME,
        events=EVENT_TYPES,
        synonyms=("timestamp", "ts", "datetime", "createdat", "when"),
    ),
    Field(
        name="interaction",
        kind=Kind.ID,
        meaning="The interaction's id.",
        privacy=Privacy.EVENT,
        events=("feedback",),
        required_in=("feedback",),
    ),
    Field(
        name="participant",
        kind=Kind.NAME,
        meaning="Who took part.",
        privacy=Privacy.PARTICIPANT,
        events=EVENT_TYPES,
        required_in=("rating", "answers"),
        synonyms=(
            *("participantid", "user", "userid", "username", "subject", "subjectid", "subj", "pid"),
            *("person", "respondent", "worker", "workerid"),
        ),
        is_dimension=True,
    ),
    Field(
        name="session",
        kind=Kind.NAME,
        meaning="The participant's sitting.",
        privacy=Privacy.SESSION,
        events=EVENT_TYPES,
        synonyms=("sessionid",),
        is_dimension=True,
    ),
    Field(
        name="condition",
        kind=Kind.NAME,
        meaning="The experimental condition.",
        privacy=Privacy.SHARED,
        events=EVENT_TYPES,
        synonyms=("cond", "treatment", "arm", "variant", "system"),
        is_dimension=True,
    ),
    Field(
        name="situation",
        kind=Kind.NAME,
        meaning="Where in the app it was typed.",
        privacy=Privacy.NAME,
        synonyms=("scenario", "context", "screen"),
        is_dimension=True,
    ),
    Field(
        name="negotiation",
        kind=Kind.ID,
        meaning="The negotiation id that the app sent, if any.",
        privacy=Privacy.NEGOTIATION,
        synonyms=("negotiationid",),
    ),
    Field(
        name="parser_version",
        kind=Kind.NAME,
        meaning="The parser's version.",
        privacy=Privacy.SHARED,
        synonyms=("version", "modelversion"),
        is_dimension=True,
    ),
    Field(
        name="text",
        kind=Kind.TEXT,
        meaning="What was entered.",
        privacy=Privacy.TEXT,
        required_in=_INTERACTION,
        synonyms=(
            *("utterance", "query", "input", "userinput", "sentence"),
            *("message", "command", "question", "prompt"),
        ),
    ),
    Field(
        name="candidates",
        kind=Kind.CANDIDATES,
        meaning="What the parser offered, best first. [] is no candidates; empty is not logged.",
        privacy=Privacy.NAME,
        synonyms=(
            "candidate",
            "predictions",
            "prediction",
            "predicted",
            "nbest",
            "suggestions",
            "hypotheses",
        ),
    ),
    Field(
        name="outcome",
        kind=Kind.OUTCOME,
        meaning="accept, reject or give_up; empty if none was logged.",
        privacy=Privacy.SHARED,
        events=_WITH_FEEDBACK,
        synonyms=("result", "success", "feedback"),
    ),
    Field(
        name="no_outcome",
        kind=Kind.SILENCE,
        meaning="How it counts if it gets no outcome, in the place of the study's setting.",
        privacy=Privacy.SHARED,
    ),
    Field(
        name="accepted",
        kind=Kind.REPRESENTATION,
        meaning="The id accepted, if logged or implied by a rank.",
        privacy=Privacy.NAME,
        events=_WITH_FEEDBACK,
        synonyms=("acceptedid", "accept", "selected", "chosen", "choice"),
    ),
    Field(
        name="accepted_rank",
        kind=Kind.FROM_ONE,
        meaning="The rank of what was accepted, from 1, if known.",
        privacy=Privacy.SHARED,
        events=_WITH_FEEDBACK,
        synonyms=("rank", "selectedrank", "chosenrank"),
    ),
    Field(
        name="accepted_slots",
        kind=Kind.SLOTS,
        meaning="The slots that were accepted, as a JSON object, if the participant changed the candidate's.",
        privacy=Privacy.SLOTS,
        events=_WITH_FEEDBACK,
    ),
    Field(
        name="latency_ms",
        kind=Kind.MILLISECONDS,
        meaning="The wall time that the participant waited.",
        privacy=Privacy.SHARED,
        synonyms=("latency", "walltime", "responsetime", "rt", "duration", "elapsed"),
    ),
    Field(
        name="painted_ms",
        kind=Kind.MILLISECONDS,
        meaning="The wall time until the candidates were painted, in the place of the interaction's latency_ms.",
        privacy=Privacy.SHARED,
        events=("feedback",),
    ),
    Field(
        name="parse_ms",
        kind=Kind.MILLISECONDS,
        meaning="The parser's own part of the wall time.",
        privacy=Privacy.SHARED,
        synonyms=("parsetime", "parse"),
    ),
    Field(
        name="parse_error",
        kind=Kind.NAME,
        meaning="Why the parser crashed or timed out, if it did.",
        privacy=Privacy.TEXT,
    ),
    Field(
        name="speed_rating",
        kind=Kind.FROM_ONE,
        meaning="How fast it felt, from 1 (slowest) to the top of the study's scale.",
        privacy=Privacy.SHARED,
        events=("interaction", "feedback", "rating"),
        required_in=("rating",),
        synonyms=("rating", "speed", "perceivedspeed"),
    ),
    Field(
        name="oracle",
        kind=Kind.REPRESENTATIONS,
        meaning="The right ids. [] is out of scope; empty is unlabeled.",
        privacy=Privacy.NAME,
        events=_WITH_FEEDBACK,
        synonyms=("gold", "goldlabel", "goldintent", "label", "truth", "groundtruth", "expected"),
    ),
    Field(
        name="oracle_slots",
        kind=Kind.SLOTS,
        meaning="The right slots, as a JSON object. {} is none; empty is unlabeled.",
        privacy=Privacy.SLOTS,
        synonyms=("goldslots", "expectedslots", "goldarguments", "expectedarguments"),
    ),
    Field(
        name="oracle_tree",
        kind=Kind.TREE,
        meaning="The gold tree.",
        privacy=Privacy.TREE,
        synonyms=("goldtree",),
    ),
    Field(
        name="repertoire_size",
        kind=Kind.COUNT,
        meaning="How many representations the parser was choosing among.",
        privacy=Privacy.SHARED,
        synonyms=("repertoire",),
        is_dimension=True,
    ),
    Field(
        name="task",
        kind=Kind.NAME,
        meaning="The task that the participant was working on.",
        privacy=Privacy.NAME,
        events=_WITH_FEEDBACK,
        is_dimension=True,
    ),
    Field(
        name="started",
        kind=Kind.TIME,
        meaning="When the participant was given the goal.",
        privacy=Privacy.TIME,
    ),
    Field(
        name="questionnaire",
        kind=Kind.NAME,
        meaning="The questionnaire's key.",
        privacy=Privacy.NAME,
        events=("answers",),
        required_in=("answers",),
    ),
    Field(
        name="answers",
        kind=Kind.ANSWERS,
        meaning="Each item's answer: a number, a string or a boolean.",
        privacy=Privacy.ANSWERS,
        events=("answers",),
        required_in=("answers",),
    ),
    Field(
        name="day",
        kind=Kind.DATE,
        meaning="The date in the study's time zone.",
        privacy=Privacy.SHARED,
        events=(),
        is_dimension=True,
    ),
    Field(
        name="attempt",
        kind=Kind.FROM_ONE,
        meaning="Its number in its negotiation, from 1.",
        privacy=Privacy.SHARED,
        events=(),
        is_dimension=True,
    ),
    Field(
        name="trial",
        kind=Kind.FROM_ONE,
        meaning="Which of the participant's negotiations in this condition it belongs to, from 1.",
        privacy=Privacy.SHARED,
        events=(),
        is_dimension=True,
    ),
    Field(
        name="period",
        kind=Kind.FROM_ONE,
        meaning="1 in the first condition that the participant met, 2 in the next, and so on.",
        privacy=Privacy.SHARED,
        events=(),
        is_dimension=True,
    ),
    Field(
        name="metadata",
        kind=Kind.OBJECT,
        meaning="Anything else that the app logged, as a JSON object.",
        privacy=Privacy.DROPPED,
        events=EVENT_TYPES,
    ),
)

FIELDS_BY_NAME = {field.name: field for field in FIELDS}
SENT_FIELDS = tuple(field for field in FIELDS if field.events)
DIMENSIONS = {field.name: field for field in FIELDS if field.is_dimension}
OUTCOME_FIELDS = ("outcome", "accepted", "accepted_rank")
WHO = ("participant", "session", "condition")
# Feedback gives these to an interaction that lacks them.
GIVEN_LATE = (*WHO, "task", "oracle")


def fields_of(event_type: str) -> list[Field]:
    """The fields that an event of this type may carry."""
    return [field for field in FIELDS if event_type in field.events]


def names_of(*kinds: Kind) -> frozenset[str]:
    """The names of the fields of these kinds that can be sent."""
    return frozenset(field.name for field in SENT_FIELDS if field.kind in kinds)


SLOT_FIELDS = tuple(sorted(names_of(Kind.SLOTS)))
