"""Why an event was rejected or warned about. The codes are public and listed in docs/events.md."""

from dataclasses import dataclass
from typing import NamedTuple

PARSER_FAILED = "parser_failed"


@dataclass(frozen=True)
class IndexedProblem:
    """A problem with one item of a request. `index` is the item's place there, from 0."""

    index: int
    code: str
    field: str | None
    message: str


class Problem(NamedTuple):
    """What is wrong with an event: a code for programs, and a message for people."""

    code: str
    field: str | None
    message: str

    def at(self, index: int) -> IndexedProblem:
        """With the place of its event in the request."""
        return IndexedProblem(index, *self)


class Rejected(Exception):
    """An event can't be stored."""

    def __init__(self, code: str, field: str | None, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(code, field, message)


class Unreadable(NamedTuple):
    """Stands in for an event that could not be parsed, so that its neighbors keep their places."""

    source: str
    problem: Problem
