"""A table of findings, whose rows lead to their interactions and whose CSV holds them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from firststrike.analysis.query.selection import Selection
from firststrike.reports.words import wording

ROWS_SHOWN = 50
_LONGEST_TEXT = 200


class Heading(NamedTuple):
    """A column's title, and its unit: "text", "id", "p", or one that `wording.number` knows, perhaps after "signed "."""

    title: str
    unit: str


class ListedRow(NamedTuple):
    """A row as it is shown: each cell's text and unit, and its selection and that one's size, or else its `seq`."""

    cells: list[tuple[str, str]]
    selection: Selection | None
    size: int | None
    seq: int | None


@dataclass(kw_only=True)
class Listing:
    """What to list.

    Attributes:
        columns: The columns of `rows` that are shown.
        behind: The interactions that a row's first count is of. Without it, a row is one interaction, by its `seq`.
        empty: What it means if there are no rows. Without it, the listing is then left out.
        export: The file that holds the whole list, if `rows` is only a part.
    """

    key: str
    title: str
    caption: str
    rows: pl.DataFrame
    columns: Mapping[str, Heading]
    empty: str = ""
    behind: Callable[[dict[str, Any]], Selection] | None = None
    is_wide: bool = False
    export: str | None = None

    def frame(self) -> pl.DataFrame:
        """Every row, unrounded."""
        return self.rows.select(list(self.columns))

    def lines(self) -> list[ListedRow]:
        """The first rows."""
        counted = next((name for name, heading in self.columns.items() if heading.unit == "count"), "")
        return [
            ListedRow(
                cells=[(_written(row[name], unit), unit) for name, (_, unit) in self.columns.items()],
                selection=self.behind(row) if self.behind else None,
                size=row.get(counted),
                seq=row.get("seq"),
            )
            for row in self.rows.head(ROWS_SHOWN).to_dicts()
        ]


def _written(value: Any, unit: str) -> str:
    if unit in ("text", "id"):
        return wording.name(value)[:_LONGEST_TEXT]
    if unit.startswith("signed "):
        return wording.signed(value, unit.removeprefix("signed "))
    return wording.p_value(value) if unit == "p" else wording.number(value, unit)
