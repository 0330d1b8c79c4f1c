"""The kinds of text that settings and forms hold."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, Field

from firststrike.errors import quoted


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


def _measure_key(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", key):
        raise ValueError(f"{quoted(key)} must be 1 to 64 letters, digits, hyphens or underscores")
    return key


Storable = AfterValidator(_storable)
Name = Annotated[str, Field(min_length=1, max_length=200), Storable]
MeasureKey = Annotated[str, AfterValidator(_measure_key)]


def check_distinct(names: Iterable[str], *, twins: str) -> None:
    """Raises `ValueError` with `twins` before the name, as in "two tasks have the id"."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{twins} {quoted(name)}")
