"""One study seen through one query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl
from pydantic_core import from_json

from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.exclusions import Exclusion, flow
from firststrike.evaluation.log import Log, UsedOracle
from firststrike.evaluation.scale_up import Cost
from firststrike.evaluation.selection import Filters, Selection
from firststrike.reports import wording
from firststrike.reports.anonymity import anonymous_event, anonymous_name
from firststrike.reports.cache import Cache, Loaded
from firststrike.reports.query import Query
from firststrike.store import annotations, event_log, planning
from firststrike.store.database import Database
from firststrike.store.studies import Study

ROWS_PER_CHUNK = 2_000


@dataclass(frozen=True)
class View:
    database: Database
    study: Study
    query: Query
    filters: Filters
    loaded: Loaded

    @property
    def log(self) -> Log:
        return self.loaded.log

    @cached_property
    def oracle(self) -> UsedOracle:
        return self.log.choose_oracle(self.query.oracle or self.study.settings.oracle)

    @property
    def top_n(self) -> int:
        return self.query.top_n or self.study.settings.top_n

    @cached_property
    def selection(self) -> Selection:
        return self.select(self.oracle)

    def select(self, oracle: UsedOracle) -> Selection:
        filters = replace(self.filters, drop_excluded=bool(self.exclusions))
        return Selection(
            filters.apply(self.loaded.judged(oracle, self.top_n)),
            filters.apply(self.log.ratings),
            self.study.settings.model_copy(update={"oracle": oracle, "top_n": self.top_n}),
            self.query.weight,
        )

    def through(self, query: Query) -> "View":
        return replace(self, query=query, filters=query.filters(self.study.settings.timezone))

    @property
    def exclusions(self) -> Sequence[Exclusion]:
        return self.log.exclusions

    def described_exclusions(self) -> list[dict[str, Any]]:
        found = [exclusion.described() for exclusion in self.exclusions]
        if not self.query.anonymous:
            return found
        named = ({name: value for name, value in row.items() if value and name != "id"} for row in found)
        return [anonymous_event(row, self.study) | {"reason": "withheld"} for row in named]

    def flow(self) -> dict[str, dict[str, int]]:
        return flow(self.filters.apply(self.log.interactions))

    @cached_property
    def costs(self) -> list[Cost]:
        with self.database.read() as connection:
            return planning.costs(connection, self.study)

    @property
    def provenance(self) -> dict[str, pl.Expr]:
        """The columns with which a table says what it rests on."""
        return {"oracle_used": pl.lit(self.oracle), "exclusions_applied": pl.lit(len(self.exclusions))}

    def counts(self) -> dict[str, int]:
        return self.selection.counts() | {"orphans": len(self.log.orphans)}

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of any of this view's figures must know."""
        notes = ["Simulated: no real people took part."] * self.study.simulated
        if self.exclusions:
            left_out = self.flow()["excluded"]["interactions"]
            notes.append(f"Exclusions leave out {wording.plural(left_out, 'interaction')}.")
        return notes

    def rows(self, by: Sequence[str]) -> list[Row]:
        rows, notes = estimate(self.selection, list(dict.fromkeys(by))), self.notes
        if self.query.anonymous and "participant" in by:
            for group in {id(row.group): row.group for row in rows}.values():
                group["participant"] = group["participant"] and anonymous_name(
                    group["participant"], self.study
                )
        return [row._replace(notes=[*row.notes, *notes]) for row in rows] if notes else rows

    def labeling(self) -> dict[str, Any]:
        """How much of the selection has an oracle by labels."""
        frame = self.selection.interactions
        labeled = frame["oracle"].count()
        return {
            "labeled": labeled,
            "share": labeled / len(frame) if len(frame) else None,
            "disputed": frame["disputed"].sum(),
        }

    def labels(self) -> list[dict[str, Any]]:
        ids = self.selection.interactions["id"]
        selected = set(ids.filter(ids.is_in(list({label.interaction for label in self.log.labels}))))
        found = [label._asdict() for label in self.log.labels if label.interaction in selected]
        return [anonymous_event(label, self.study) for label in found] if self.query.anonymous else found

    @cached_property
    def tags(self) -> pl.DataFrame:
        with self.database.read() as connection:
            return pl.DataFrame(
                annotations.tags(connection, self.study), {"id": pl.String, "tag": pl.String}, orient="row"
            )

    def report(self, by: Sequence[str]) -> dict[str, Any]:
        return {
            "settings": {
                "slug": self.study.slug,
                **self.selection.settings.model_dump(),
                "weight": self.query.weight,
            },
            "counts": self.counts(),
            "labeling": self.labeling(),
            "exclusions": self.flow(),
            "rows": [row._asdict() for row in self.rows(by)],
        }

    def bodies(self, seqs: Sequence[int]) -> Iterator[dict[int, str]]:
        """The stored events, a chunk at a time. No transaction stays open between chunks."""
        for start in range(0, len(seqs), ROWS_PER_CHUNK):
            wanted = list(seqs[start : start + ROWS_PER_CHUNK])
            with self.database.read() as connection:
                found = event_log.read_bodies(connection, self.study, wanted)
            yield {seq: found[seq] for seq in wanted if seq in found}

    def events(self, seqs: Sequence[int]) -> dict[int, dict[str, Any]]:
        return {seq: from_json(body) for chunk in self.bodies(seqs) for seq, body in chunk.items()}


def open_view(cache: Cache, study: Study, query: Query | None = None) -> View:
    query = query or Query()
    return View(cache.database, study, query, query.filters(study.settings.timezone), cache.load(study))
