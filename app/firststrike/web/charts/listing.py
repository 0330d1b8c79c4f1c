"""A table of findings, whose rows lead to their interactions and whose CSV holds them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from firststrike.reports import wording


@dataclass
class Listing:
    """`columns` gives each shown column's heading and unit: "text", "id", or one that `wording.number` knows."""

    key: str
    title: str
    caption: str
    rows: pl.DataFrame
    columns: Mapping[str, tuple[str, str]]
    link: Callable[[dict[str, Any]], str] | None
    empty: str
    shown: int = 50
    wide: bool = False
    download: str | None = None

    def frame(self) -> pl.DataFrame:
        return self.rows.select(list(self.columns))

    def cells(self) -> list[tuple[str | None, list[tuple[str, str]]]]:
        def written(value: Any, unit: str) -> str:
            return wording.name(value)[:200] if unit in ("text", "id") else wording.number(value, unit)

        return [
            (
                self.link(row) if self.link else None,
                [(written(row[name], unit), unit) for name, (_, unit) in self.columns.items()],
            )
            for row in self.rows.head(self.shown).to_dicts()
        ]
