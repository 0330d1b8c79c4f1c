"""What an import tells the user, and the options that would settle it.

The wording names no flag, so that the command line, the page and Python can each offer the answers in their own way.
"""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from firststrike.errors import BadInput

_REPEATABLE = ("blank", "none")
# With the names that users know them by.
_OF_PAIRS = {"mapping": "map", "fill": "fill"}


class Answer(NamedTuple):
    """What to say if `case` is so. `option` is one of `Options`; the value of a mapping or a fill is a pair."""

    case: str
    option: str
    value: Any = True
    # The value only stands for one that the user must choose, as NAME does.
    is_an_example: bool = False

    def as_flag(self) -> str:
        """Such as --dates day-first."""
        name = _OF_PAIRS.get(self.option, self.option)
        flag = f"--{name.replace('_', '-')}"
        if self.option in _OF_PAIRS:
            return f"{flag} {shlex.quote('='.join(self.value))}"
        values = self.value if isinstance(self.value, list) else [self.value]
        return flag if self.value is True else " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)

    def as_keyword(self) -> str:
        """Such as dates='day-first'."""
        if self.option in _OF_PAIRS:
            return f"{_OF_PAIRS[self.option]}={dict([self.value])!r}"
        return f"{self.option}={[self.value] if self.option in _REPEATABLE else self.value!r}"


def read_as(case: str, heading: str | None, target: str) -> Answer:
    """The answer that a column is some field. With no heading, the user must choose the column."""
    return Answer(case, "mapping", ("COLUMN" if heading is None else heading, target), heading is None)


@dataclass(frozen=True)
class Remark:
    """Something that was decided, or with `is_warning` something odd. Each of its `details` is a line."""

    text: str
    answers: Sequence[Answer] = ()
    is_warning: bool = False
    details: Sequence[str] = ()

    def in_words(self, spell: Callable[[Answer], str] = Answer.as_flag) -> str:
        """The text, and a sentence for each answer."""
        answers = (f"If {answer.case}, say {spell(answer)}." for answer in self.answers)
        lines = [self.text, *(f"    {detail}" for detail in self.details), *answers]
        return ("\n" if self.details else " ").join(lines)


@dataclass(kw_only=True, eq=False)
class OpenedFile:
    """What the user is told of a file. It is made of `size` times its `unit`, if that number is known."""

    name: str
    description: str
    unit: str = "line"
    size: int = 0
    remarks: list[Remark] = field(default_factory=list)

    def say(self, text: str, *answers: Answer, is_warning: bool = False, details: Sequence[str] = ()) -> None:
        """Tells the user, once."""
        if (remark := Remark(text, answers, is_warning, details)) not in self.remarks:
            self.remarks.append(remark)

    def warn(self, text: str, *answers: Answer) -> None:
        """Of something odd, which doesn't stop the import."""
        self.say(text, *answers, is_warning=True)


class Question(BadInput):
    """The file can't be read without an answer. Skipping some rows would be no fix."""

    def __init__(self, code: str, text: str, *answers: Answer, details: Sequence[str] = ()) -> None:
        self.remark = Remark(text, answers, details=details)
        super().__init__(code, self.remark.in_words())
