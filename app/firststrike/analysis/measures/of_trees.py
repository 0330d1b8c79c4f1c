"""The measures of a file of trees, each a ratio of sums over its sentences, with their intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from firststrike.analysis.stats.arms import one_group
from firststrike.analysis.stats.differences import difference
from firststrike.analysis.stats.intervals import (
    ClusteredRatio,
    Floats,
    finite,
    plain_interval,
    share_interval,
)
from firststrike.trees.sentences import Counts

LENGTH_BINS = (10, 20, 30, 40, 60)
NOT_A_SHARE = "average_crossing"


def _f(n: SimpleNamespace, matched: Floats, gold: Floats, test: Floats) -> tuple[Floats, Floats]:
    """The weighted harmonic mean of precision and recall, as one ratio of sums."""
    return (1 + n.beta_squared) * matched, n.beta_squared * gold + test


# Each measure's title, and its numerator and denominator from the columns of `Counts`. As in EVALB, most leave out the
# sentences that have no usable parse.
FOR_FILES: dict[str, tuple[str, Callable[[SimpleNamespace], tuple[Floats, Floats]]]] = {
    "labeled_precision": ("Labeled precision", lambda n: (n.matched, n.test)),
    "labeled_recall": ("Labeled recall", lambda n: (n.matched, n.gold * n.parsed)),
    "labeled_f": ("Labeled F", lambda n: _f(n, n.matched, n.gold * n.parsed, n.test)),
    "bracket_precision": ("Unlabeled precision", lambda n: (n.matched_spans, n.test)),
    "bracket_recall": ("Unlabeled recall", lambda n: (n.matched_spans, n.gold * n.parsed)),
    "bracket_f": ("Unlabeled F", lambda n: _f(n, n.matched_spans, n.gold * n.parsed, n.test)),
    "exact_match": ("Exact match", lambda n: (n.exact_rank == 1, n.parsed)),
    "tagging_accuracy": ("Tagging accuracy", lambda n: (n.tags, n.words)),
    NOT_A_SHARE: ("Average crossing", lambda n: (n.crossing, n.parsed)),
    "no_crossing": ("No crossing", lambda n: ((n.crossing == 0) * n.parsed, n.parsed)),
    "coverage": ("Coverage", lambda n: (n.parsed, n.sentence)),
    "labeled_f_with_failures": (
        "Labeled F, failed parses counted",
        lambda n: _f(n, n.matched, n.gold, n.test),
    ),
    "bracket_f_with_failures": (
        "Unlabeled F, failed parses counted",
        lambda n: _f(n, n.matched_spans, n.gold, n.test),
    ),
    "n_best_accuracy": ("N-best accuracy", lambda n: (n.exact_rank > 0, n.sentence)),
    "oracle_f": ("Oracle F", lambda n: _f(n, n.best_matched, n.gold, n.best_test)),
}
_N_BEST_ONLY = ("n_best_accuracy", "oracle_f")


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. Shares are 0 to 1; a value over nothing is None."""

    value: float | None
    low: float | None
    high: float | None
    numerator: float
    denominator: float


@dataclass(frozen=True)
class Difference:
    """One parser's value less the other's, with its 95% interval and the two-sided p of a paired test."""

    difference: float | None
    low: float | None
    high: float | None
    p: float | None


class Formulas:
    """Measures tables that have a row of `Counts` for each sentence."""

    def __init__(self, beta: float, *, n_best: bool) -> None:
        self._beta_squared = float(beta * beta)
        self._keys = [key for key in FOR_FILES if n_best or key not in _N_BEST_ONLY]

    def _ratio(self, key: str, table: Floats) -> ClusteredRatio:
        columns = dict(zip(Counts._fields, table.T, strict=True))
        counts = SimpleNamespace(**columns, sentence=np.ones(len(table)), beta_squared=self._beta_squared)
        numerators, denominators = FOR_FILES[key][1](counts)
        return one_group(numerators.astype(float), denominators.astype(float))

    def estimates(self, table: Floats) -> dict[str, Estimate]:
        """Every measure, with its interval."""
        estimates = {}
        for key in self._keys:
            ratio = self._ratio(key, table).merged()
            if key == NOT_A_SHARE:
                low, high = plain_interval(ratio, ratio.variance, ratio.spread.t, limits=(0, np.inf))
            else:
                low, high = share_interval(ratio, ratio.variance, ratio.spread.t)
            sums = float(ratio.numerator[0]), float(ratio.denominator[0])
            estimates[key] = Estimate(finite(ratio.value[0]), finite(low[0]), finite(high[0]), *sums)
        return estimates

    def differences(self, first: Floats, second: Floats) -> dict[str, Difference]:
        """The first parser minus the second, paired by sentence."""
        differences = {}
        for key in self._keys:
            span = np.inf if key == NOT_A_SHARE else 1
            gap = difference(self._ratio(key, first), self._ratio(key, second), span=span)
            differences[key] = Difference(gap.difference, gap.low, gap.high, gap.p)
        return differences
