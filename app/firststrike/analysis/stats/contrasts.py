"""Weighted sums of several groups that may share people and tasks, and their tests. See docs/intervals.md."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firststrike.analysis.stats.arms import Arm, Side, by_task
from firststrike.analysis.stats.differences import Contrast, t_test
from firststrike.analysis.stats.intervals import Floats, Spread, degrees_of, renumber

# A variance this far below the largest, or below the squared values, is only rounding.
_ROUNDING = 1e-12


class FTest(NamedTuple):
    """F, its two degrees of freedom, and p."""

    f: float
    df1: int
    df2: float
    p: float


class _Covariance(NamedTuple):
    matrix: Floats
    degrees: float


def weighted_sum(sides: Sequence[Side], weights: Floats, *, span: float) -> Contrast:
    """The t test of one weighted sum of the sides' values. Every side must have a variance."""
    values = _values(sides)
    covariance = _covariance(sides, weights[np.newaxis])
    spread = Spread(np.maximum(covariance.matrix[0], 0), np.array([covariance.degrees]))
    return t_test(float(weights @ values), spread, scale=float(np.abs(values).max()), span=span)


def equal_differences(slices: Sequence[tuple[Side, Side]]) -> FTest | None:
    """Hotelling's test that the first side less the second is alike in two or more slices. None if it is undefined."""
    from scipy.special import fdtrc

    sides = [side for pair in slices for side in pair]
    count = len(slices) - 1
    # Each slice's difference less the last slice's.
    contrasts = np.kron(np.hstack([np.eye(count), -np.ones((count, 1))]), [1, -1]).astype(float)
    values = _values(sides)
    covariance, degrees = _covariance(sides, contrasts)
    spreads = np.linalg.eigvalsh(covariance)
    df2 = degrees - count + 1
    if not df2 > 0 or spreads[0] <= _ROUNDING * max(spreads[-1], _ROUNDING * np.max(values**2)):
        return None
    gaps = contrasts @ values
    f = float(gaps @ np.linalg.solve(covariance, gaps)) * df2 / (degrees * count)
    return FTest(f=f, df1=count, df2=df2, p=float(fdtrc(count, df2, f)))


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
