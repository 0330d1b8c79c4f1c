"""What the user may say about a file that can't be read without guessing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

DateOrder = Literal["day-first", "month-first"]
Decimal = Literal["point", "comma"]


@dataclass(frozen=True)
class Options:
    """`mapping` goes from a column's heading to a field, "metadata" or "ignore"."""

    mapping: Mapping[str, str] = field(default_factory=dict)
    dates: DateOrder | None = None
    decimal: Decimal | None = None
    sheet: str | None = None
    blank: Sequence[str] = ()
    empty_is_none: bool = False
