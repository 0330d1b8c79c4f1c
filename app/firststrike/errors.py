"""Failures that a user can act on. The API shows them as JSON, the commands as one line."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any


class Refusal(Exception):
    """`code` is for programs, `message` for people, and `status` for HTTP."""

    status = 400

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Undecodable(Refusal):
    """A request's body is not in the form that its protocol has."""


class Unauthorized(Refusal):
    """The key is missing or unknown."""

    status = 401


class Forbidden(Refusal):
    """The key is known, but may not do this."""

    status = 403


class NotFound(Refusal, LookupError):
    """There is no such study or record."""

    status = 404


class Conflict(Refusal):
    """It clashes with what is already there."""

    status = 409


class TooLarge(Refusal):
    """The input is past a stated limit."""

    status = 413


class BadInput(Refusal, ValueError):
    """The input can't be used as it is."""

    status = 422


class Invalid(BadInput):
    """One field failed validation. `fault` is pydantic's account of it, from which a page makes a plain sentence."""

    def __init__(self, code: str, message: str, *, fault: Mapping[str, Any]) -> None:
        super().__init__(code, message)
        self.fault = fault


class TooMany(Refusal):
    """A rate limit was reached."""

    status = 429

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__("rate_limited", message)
        self.retry_after = retry_after


class Unavailable(Refusal):
    """Something outside the request failed, so trying again may help."""

    status = 503


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, short and printable enough for a message."""
    try:
        text = repr(value)
    except (RecursionError, ValueError):
        return "a huge value"
    return text if len(text) <= limit else text[: limit - 1] + "…"


def unknown(name: str, what: str, known: Iterable[str]) -> str:
    """Such as "'conditon' is not a filter. Did you mean condition?"."""
    names = list(known)
    if nearest := get_close_matches(name[:200].lower(), names, n=1):
        return f"{quoted(name)} is not {what}. Did you mean {nearest[0]}?"
    return f"{quoted(name)} is not {what}. Choose from {', '.join(names)}."
