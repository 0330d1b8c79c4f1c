"""Weighted sums of several groups that may share people and tasks, and their tests. See docs/intervals.md."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firststrike.analysis.stats.arms import Arm, Side, by_task, side_by_side
from firststrike.analysis.stats.crossing import two_way
from firststrike.analysis.stats.differences import Contrast, spread_of_difference, t_test
from firststrike.analysis.stats.intervals import Floats, Spread, degrees_of, renumber

# A variance this far below the largest, or below the squared values, is only rounding.
_ROUNDING = 1e-12


class FTest(NamedTuple):
    """F, its two degrees of freedom, p, and how many clusters there are in all."""

    f: float
    df1: int
    df2: float
    p: float
    clusters: int


class _Covariance(NamedTuple):
    matrix: Floats
    degrees: float


class Tests(NamedTuple):
    """With the tasks held `fixed` and, if there are two or more, allowing for them."""

    fixed: Contrast
    over_tasks: Contrast | None = None

    @property
    def main(self) -> Contrast:
        """The one that a verdict goes by."""
        return self.over_tasks or self.fixed


class Sum(NamedTuple):
    """A weighted sum of some groups' values, whose weights add up to nothing."""

    sides: Sequence[Side]
    weights: Floats

    @property
    def value(self) -> float:
        """The sum itself. Equal values cancel exactly, whatever rounding does to their weights."""
        values = _values(self.sides)
        return float(self.weights @ (values - values[0]))

    def by_task(self) -> tuple[Spread, Spread] | None:
        """Its spread by tasks, and by pairs of a person and a task. None if some side has fewer than two tasks."""
        if (crossed := by_task(self.sides)) is None:
            return None
        return self._spread([side.tasks for side in crossed]), self._spread([side.pairs for side in crossed])

    def tests(
        self, *, span: float = math.inf, value: float | None = None, like: "Sum | None" = None
    ) -> Tests:
        """Against nothing. Its sides may be parts of those of a sum that is `like` it."""
        value, wholes = self.value if value is None else value, (like or self).sides
        if not all(side.can_be_tested for side in wholes) or any(side.has_few_values for side in self.sides):
            return Tests(Contrast(difference=value))
        padding = self.weights**2 @ [side.padding for side in self.sides]
        scale = float(np.abs(_values(self.sides)).max())

        def test(spread: Spread) -> Contrast:
            contrast = t_test(
                value, spread._replace(variance=spread.variance + padding), scale=scale, span=span
            )
            contrast.unanimous = min(contrast.unanimous, *(len(side.people.clusters) for side in wholes))
            return contrast

        people = self._spread([side.people for side in self.sides])
        # Where each period has a task of its own, only the wholes show what the tasks add.
        crossed = self.by_task() or (like.by_task() if like else None)
        return Tests(
            test(people), crossed and test(two_way(people=people, tasks=crossed[0], pairs=crossed[1]))
        )

    def _spread(self, arms: Sequence[Arm]) -> Spread:
        if len(arms) == 2 and np.allclose(np.sort(self.weights), (-1, 1)):
            # The same as below, but several times as fast.
            return spread_of_difference(*side_by_side(*arms))
        # One person alone in their order shows no variance. Their side's padding stands for it.
        places = [place for place, arm in enumerate(arms) if arm.has_a_variance]
        if not places:
            return Spread(np.full(1, np.nan), np.full(1, np.nan))
        matrix, degrees = _jackknife([arms[place] for place in places], self.weights[np.newaxis, places])
        return Spread(np.maximum(matrix[0], 0), np.array([degrees]))


def gap_between(side: Side, base: Side) -> Sum:
    """The first less the second."""
    return Sum([side, base], np.array([1.0, -1.0]))


def equal_sums(slices: Sequence[Sum]) -> FTest | None:
    """Hotelling's test that a sum is alike in two or more slices. None if it is undefined."""
    from scipy.linalg import block_diag
    from scipy.special import fdtrc

    sides = [side for each in slices for side in each.sides]
    count = len(slices) - 1
    sums = block_diag(*(each.weights for each in slices))
    contrasts = sums[:-1] - sums[-1]
    values = _values(sides)
    covariance, degrees = _covariance(sides, contrasts)
    spreads = np.linalg.eigvalsh(covariance)
    df2 = degrees - count + 1
    if not df2 > 0 or spreads[0] <= _ROUNDING * max(spreads[-1], _ROUNDING * np.max(values**2)):
        return None
    gaps = contrasts @ values
    f = float(gaps @ np.linalg.solve(covariance, gaps)) * df2 / (degrees * count)
    clusters = len(np.unique(np.concatenate([side.people.clusters for side in sides])))
    return FTest(f=f, df1=count, df2=df2, p=float(fdtrc(count, df2, f)), clusters=clusters)


def _values(sides: Sequence[Side]) -> Floats:
    return np.array([side.people.ratio.value[0] for side in sides])


def _covariance(sides: Sequence[Side], contrasts: Floats) -> _Covariance:
    matrix, degrees = _over_people_and_tasks(sides, contrasts)
    return _Covariance(matrix + contrasts * [side.padding for side in sides] @ contrasts.T, degrees)


def _over_people_and_tasks(sides: Sequence[Side], contrasts: Floats) -> _Covariance:
    """As `crossing.two_way` does it for one variance. With too few tasks, over people alone."""
    people = _jackknife([side.people for side in sides], contrasts)
    if (crossed := by_task(sides)) is None:
        return people
    tasks = _jackknife([side.tasks for side in crossed], contrasts)
    pairs = _jackknife([side.pairs for side in crossed], contrasts)
    matrix = people.matrix + tasks.matrix - pairs.matrix
    for least in (people, tasks):
        # Raises the matrix in each direction in which it falls short of that one.
        sizes, directions = np.linalg.eigh(least.matrix - matrix)
        matrix = matrix + directions * np.maximum(sizes, 0) @ directions.T
    return _Covariance(matrix, min(people.degrees, tasks.degrees))


def _jackknife(arms: Sequence[Arm], contrasts: Floats) -> _Covariance:
    parts, is_balanced = _independent_parts(arms, contrasts)
    degrees = _degrees(parts)
    if not is_balanced:
        # One small arm may carry most of the variance, as in a mixed design.
        spreads = (arm.ratio.spread for arm in arms)
        alone = [
            _Covariance(np.outer(weights, weights) * spread.variance[0], spread.degrees[0])
            for spread, weights in zip(spreads, contrasts.T, strict=True)
        ]
        degrees = min(degrees, _degrees(alone))
    return _Covariance(np.sum([part.matrix for part in parts], axis=0), degrees)


def _independent_parts(arms: Sequence[Arm], contrasts: Floats) -> tuple[list[_Covariance], bool]:
    """Arms that share clusters are jackknifed together, and each such set gives a covariance.

    Also says whether every arm has all the clusters of its set.
    """
    from scipy.sparse import csc_array
    from scipy.sparse.csgraph import connected_components

    _, clusters = renumber(np.concatenate([arm.clusters for arm in arms]))
    starts = np.cumsum([0, *(len(arm.clusters) for arm in arms)])
    ratios = [arm.ratio for arm in arms]
    shifts = csc_array((np.concatenate([ratio.shifts for ratio in ratios]), clusters, starts))
    shares = csc_array((np.concatenate([ratio.weights**2 for ratio in ratios]), clusters, starts))
    members = csc_array((np.ones(len(clusters)), clusters, starts))
    set_count, sets = connected_components(members.T @ members, directed=False)
    products, sums = (shifts.T @ shifts).toarray(), shifts.sum(axis=0)
    parts, is_balanced = [], True
    for number in range(set_count):
        within = np.flatnonzero(sets == number).tolist()
        size = len(np.unique(np.concatenate([arms[place].clusters for place in within])))
        is_balanced &= all(len(arms[place].clusters) == size for place in within)
        squares = products[np.ix_(within, within)] - np.outer(sums[within], sums[within]) / size
        carried = shares[:, within].sum(axis=1)
        degrees = degrees_of(np.array([carried.sum() ** 2 / (carried**2).sum()]), np.array([float(size)]))
        matrix = contrasts[:, within] @ squares @ contrasts[:, within].T * (size - 1) / size
        parts.append(_Covariance(matrix, degrees[0]))
    return parts, is_balanced


def _degrees(parts: Sequence[_Covariance]) -> float:
    """Krishnamoorthy and Yu's (2004) degrees of freedom. With one contrast they are Satterthwaite's."""
    inverse = np.linalg.pinv(np.sum([part.matrix for part in parts], axis=0))
    count = len(inverse)
    shares = ((part.matrix @ inverse, part.degrees) for part in parts)
    spread = sum((np.trace(share @ share) + np.trace(share) ** 2) / degrees for share, degrees in shares)
    # With no variance at all, any number of degrees serves.
    return float((count + count**2) / spread) if spread > 0 else min(part.degrees for part in parts)
