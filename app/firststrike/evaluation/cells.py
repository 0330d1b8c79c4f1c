"""Sums over cells. A cell is one cluster within one group."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from firststrike.evaluation.intervals import ClusteredRatio, Floats, Indexes, divide
from firststrike.evaluation.measures import Basis, Quantile, Ratio

_MOST_CELLS_KEPT = 50_000
Term = tuple[Basis, pl.Expr]


def renumber(keys: Indexes, span: int) -> tuple[Indexes, Indexes]:
    """As `np.unique` with the inverse, but without a sort where the keys are dense enough."""
    if span > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.zeros(span, bool)
    present[keys] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


class Cells:
    def __init__(
        self, frame: pl.DataFrame, row_groups: Indexes, group_count: int, *, per_cluster: bool
    ) -> None:
        self.per_cluster = per_cluster
        self.frame, self.row_groups, self.group_count = frame, row_groups, group_count
        names = frame["cluster"].to_numpy().astype(np.intp)
        clusters, row_clusters = renumber(names, int(names.max(initial=0)) + 1)
        width = max(len(clusters), 1)
        keys, self.row_cells = renumber(row_groups * width + row_clusters, group_count * width)
        self.cell_groups, self.cell_clusters = np.divmod(keys, width)
        self._masks: dict[bytes, pl.Series] = {}
        self._sums: dict[tuple[bytes, bytes], Floats] = {}

    def over(self, basis: Basis) -> "Rows":
        key = _key(basis.rows)
        if key not in self._masks:
            self._masks[key] = self.frame.select(basis.rows.fill_null(False)).to_series()
        return Rows(self, basis, self._masks[key])

    def sum_ahead(self, terms: Iterable[Term]) -> None:
        """Takes whole-number sums in one pass. Polars adds in any order, which would make fractions vary by run."""
        if len(self.cell_groups) > _MOST_CELLS_KEPT:
            return
        new = {(_key(basis.rows), _key(value)): (basis, value) for basis, value in terms}
        whole = {}
        for key, (basis, value) in new.items():
            if key not in self._sums and self.over(basis).count:
                kind = self.frame.lazy().select(value).collect_schema().dtypes()[0]
                if kind == pl.Boolean:
                    whole[key] = value & basis.rows
                elif kind.is_integer():
                    whole[key] = pl.when(basis.rows).then(value.cast(pl.Int64))
        if whole:
            named = (value.alias(str(place)) for place, value in enumerate(whole.values()))
            placed = self.frame.lazy().select(*named, cell=pl.Series(self.row_cells))
            found = placed.group_by("cell").sum().collect(engine="streaming").sort("cell").drop("cell")
            self._sums.update(zip(whole, (sums.cast(pl.Float64).to_numpy() for sums in found), strict=True))

    def sums(self, basis: Basis, value: pl.Expr) -> Floats:
        key = (_key(basis.rows), _key(value))
        if key in self._sums:
            return self._sums[key]
        sums = self._summed(basis, value, self.row_cells, len(self.cell_groups))
        if len(sums) <= _MOST_CELLS_KEPT or value is basis.rows:
            self._sums[key] = sums
        return sums

    def totals(self, basis: Basis, value: pl.Expr) -> Floats:
        """The sum in each group."""
        if len(self.cell_groups) > _MOST_CELLS_KEPT:
            return self._summed(basis, value, self.row_groups, self.group_count)
        return np.bincount(self.cell_groups, self.sums(basis, value), self.group_count).astype(np.float64)

    def _summed(self, basis: Basis, value: pl.Expr, places: Indexes, size: int) -> Floats:
        rows = self.over(basis)
        if not rows.count:
            return np.zeros(size)
        values = self.frame.select(value).to_series().fill_null(strategy="zero")
        if rows.count < len(values):
            values = (
                values & rows.mask if values.dtype == pl.Boolean else values * rows.mask.cast(values.dtype)
            )
        if values.dtype == pl.Boolean and (size == 1 or not values.any()):
            return np.full(size, float(values.sum()))
        return np.bincount(places, values.to_numpy(), size).astype(np.float64, copy=False)


def _key(expression: pl.Expr) -> bytes:
    return expression.meta.serialize()


def terms_of(measure: Ratio | Quantile) -> list[Term]:
    """The sums that a measure is made of."""
    values: list[pl.Expr | None] = [measure.basis.rows]
    if isinstance(measure, Ratio):
        values += measure.numerator, measure.denominator
        values += (measure.doubt.part, measure.doubt.whole) if measure.doubt else ()
    return [(measure.basis, value) for value in values if value is not None]


class Rows:
    """The rows of one basis."""

    def __init__(self, cells: Cells, basis: Basis, mask: pl.Series) -> None:
        self.cells, self.basis, self.mask = cells, basis, mask
        self.count = int(mask.sum())

    def values(self, expression: pl.Expr) -> pl.Series:
        values = self.cells.frame.select(expression).to_series()
        return values if self.count == len(values) else values.filter(self.mask)

    def of_rows(self, per_row: Indexes) -> Indexes:
        return per_row if self.count == len(per_row) else per_row[self.mask.to_numpy()]

    def sums(self, expression: pl.Expr) -> Floats:
        return self.cells.sums(self.basis, expression)

    @cached_property
    def sizes(self) -> Floats:
        return self.sums(self.basis.rows)

    def totals(self, expression: pl.Expr | None = None) -> Floats:
        return self.cells.totals(self.basis, self.basis.rows if expression is None else expression)

    def ratio(self, measure: Ratio) -> ClusteredRatio:
        denominators = self.sizes if measure.denominator is None else self.sums(measure.denominator)
        numerators = self.sums(measure.numerator)
        if self.cells.per_cluster:
            # Each person counts once, with their own ratio. One with nothing to divide by has none.
            own = self.clustered(
                np.nan_to_num(divide(numerators, denominators)), (denominators > 0).astype(float)
            )
            return replace(own, size=self.clustered(numerators, denominators).denominator)
        return self.clustered(numerators, denominators)

    def clustered(self, numerators: Floats, denominators: Floats) -> ClusteredRatio:
        return ClusteredRatio(numerators, denominators, self.cells.cell_groups, self.cells.group_count)
