"""Reads a measure's value as a person types it into a form."""

from firststrike.errors import BadInput, quoted
from firststrike.model.numbers import UNITS, read_number

# What a value is typed in, and how much one of those is in the measure's own unit.
TYPED_IN = {"share": ("%", 0.01), "duration": ("seconds", 1000), "ms": ("ms", 1)}
_EXAMPLES = {"share": "80%", "ms": "500 ms", "duration": "30 s"}


def read_value(typed: str, *, unit: str) -> float:
    """In the measure's own unit. It takes 80%, 1,000, 0,5 and 1.5 s. Raises `BadInput`."""
    number, suffix = read_number(typed) or (None, "")
    suitable_units = ("share",) if suffix == "%" else ("ms", "duration")
    if number is None or (suffix and unit not in suitable_units):
        example = _EXAMPLES.get(unit, "1.5")
        raise BadInput("bad_form", f"{quoted(typed)} is not a number of this measure, such as {example}.")
    if unit == "share" and not suffix and 0 < number <= 1:
        raise BadInput(
            "bad_form", f"Did you mean {number * 100:g}% or {number:g}%? Write it with the % sign."
        )
    if unit == "share" and not 0 <= number <= 100:
        raise BadInput("bad_form", "A percentage runs from 0 to 100.")
    step = UNITS[suffix] if suffix else TYPED_IN.get(unit, ("", 1))[1]
    # Multiplying by 0.01 would make 57% a hair off 0.57.
    return round(number * step, 12)
