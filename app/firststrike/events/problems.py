"""Why an event was rejected or warned about. The codes are public and listed in docs/events.md."""

from typing import NamedTuple

REJECTION_CODES = (
    "invalid_json",
    "wrong_type",
    "missing_field",
    "invalid_value",
    "out_of_range",
    "contradiction",
    "too_long",
    "too_many",
    "too_large",
    "too_deep",
    "id_conflict",
    "erased",
)
WARNING_CODES = ("unknown_field", "replaced_character", "not_offered", "score_dropped", "parse_over_latency")


class Problem(NamedTuple):
    code: str
    field: str | None
    message: str


class Rejected(Exception):
    def __init__(self, code: str, field: str | None, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(code, field, message)


class Unreadable(NamedTuple):
    """Stands in for an event that could not be parsed, so that its neighbors keep their places."""

    source: str
    problem: Problem
