"""Reads a measure's value as a person types it into a form."""

import re

from firststrike.errors import BadInput, quoted

# What a value is typed in, and how much one of those is in the measure's own unit.
TYPED_IN = {"share": ("%", 0.01), "duration": ("seconds", 1000), "ms": ("ms", 1)}
_SUFFIXES: dict[str, dict[str, float]] = {
    "share": {"%": 0.01},
    "ms": {"ms": 1, "s": 1000},
    "duration": {"ms": 1, "s": 1000},
}
_WITH_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_TYPED = re.compile(r"(-?[\d.,]+(?:e-?\d+)?)(%|ms|s|)")


def read_value(typed: str, *, unit: str) -> float:
    """In the measure's own unit. It takes 80%, 1,000, 0,5 and 1.5 s. Raises `BadInput`."""
    found = _TYPED.fullmatch("".join(typed.lower().split()))
    try:
        if found is None:
            raise ValueError
        digits, suffix = found.groups()
        number = float(digits.replace(",", "" if _WITH_THOUSANDS.fullmatch(digits) else "."))
        step = _SUFFIXES[unit][suffix] if suffix else TYPED_IN.get(unit, ("", 1))[1]
    except (ValueError, KeyError):
        example = {"share": "80%", "ms": "500 ms", "duration": "30 s"}.get(unit, "1.5")
        raise BadInput(
            "bad_form", f"{quoted(typed)} is not a number of this measure, such as {example}."
        ) from None
    if unit == "share" and not suffix and 0 < number <= 1:
        raise BadInput(
            "bad_form", f"Did you mean {number * 100:g}% or {number:g}%? Write it with the % sign."
        )
    if unit == "share" and not 0 <= number <= 100:
        raise BadInput("bad_form", "A percentage runs from 0 to 100.")
    # Multiplying by 0.01 would make 57% a hair off 0.57.
    return round(number * step, 12)
