"""Leaving events out of the analysis, without deleting them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl


class Exclusion(NamedTuple):
    id: int
    participant: str | None
    session: str | None
    start: str | None
    end: str | None
    reason: str
    created: str

    @property
    def matches(self) -> pl.Expr:
        names = (("participant", self.participant), ("session", self.session))
        tests = [pl.col(name).is_in([value]) for name, value in names if value is not None]
        if self.start:
            tests.append(pl.col("time") >= datetime.fromisoformat(self.start))
        if self.end:
            tests.append(pl.col("time") < datetime.fromisoformat(self.end))
        return pl.all_horizontal(tests).fill_null(False)

    def described(self) -> dict[str, Any]:
        return {
            {"start": "from", "end": "to"}.get(name, name): value for name, value in self._asdict().items()
        }


def excluded(exclusions: Sequence[Exclusion]) -> pl.Expr:
    return pl.any_horizontal(exclusion.matches for exclusion in exclusions) if exclusions else pl.lit(False)


def flow(interactions: pl.DataFrame) -> dict[str, dict[str, int]]:
    """A participant counts as excluded when nothing of theirs is analyzed."""

    def counts(rows: pl.DataFrame) -> dict[str, int]:
        people = rows["participant"].drop_nulls().n_unique()
        return {"participants": people, "negotiations": int(rows["opens"].sum()), "interactions": len(rows)}

    narrow = interactions.select("participant", "opens", "excluded")
    recruited, analyzed = counts(narrow), counts(narrow.filter(~pl.col("excluded")))
    return {
        "recruited": recruited,
        "excluded": {k: recruited[k] - analyzed[k] for k in recruited},
        "analyzed": analyzed,
    }
