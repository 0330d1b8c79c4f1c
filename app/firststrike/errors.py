"""Failures that a user can act on. The API shows them as JSON, the commands as one line."""


class Refusal(Exception):
    status = 400

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Unauthorized(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class BadInput(Refusal):
    status = 422


class TooMany(Refusal):
    status = 429

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__("rate_limited", message)
        self.retry_after = retry_after


class Unavailable(Refusal):
    status = 503


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, short and printable enough for a message."""
    try:
        text = repr(value)
    except (RecursionError, ValueError):
        return "a huge value"
    return text if len(text) <= limit else text[: limit - 1] + "…"
