"""Whether people preferred one condition, by the exact binomial test."""

from collections import Counter
from typing import NamedTuple

from firststrike.analysis.compare.verdict import holm


class Preferred(NamedTuple):
    """How many chose one condition, with the exact 95% interval of their share, and its test against chance."""

    condition: str
    people: int
    interval: tuple[float, float]
    p: float | None


def preferences(counts: dict[str, int]) -> list[Preferred]:
    """The most preferred comes first. With over two conditions, each has a test, and Holm's method corrects them."""
    from scipy.stats import binomtest

    total, chance = sum(counts.values()), 1 / len(counts)
    tests = {name: binomtest(count, total, chance) for name, count in Counter(counts).most_common()}
    alone = [test.pvalue for test in tests.values()]
    return [
        Preferred(name, test.k, test.proportion_ci(), p)
        for (name, test), p in zip(tests.items(), holm(alone) if len(tests) > 2 else alone, strict=True)
    ]
