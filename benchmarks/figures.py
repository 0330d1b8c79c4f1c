"""A measurement beside its baseline."""

import statistics
from collections.abc import Callable
from typing import NamedTuple


class Figure(NamedTuple):
    work: str
    value: float
    unit: str
    baseline: float | None = None


def in_turn(
    work: str, ours: Callable[[], float], baseline: Callable[[], float], *, rounds: int = 5
) -> Figure:
    """The median seconds of each. They take turns, so that a slow spell of the machine falls on both."""
    own, other = zip(*((ours(), baseline()) for _ in range(rounds)), strict=True)
    return Figure(work, statistics.median(own), "s", statistics.median(other))
