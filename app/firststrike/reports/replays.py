"""Sets a replayed run beside the live parser, on the same inputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl
from polars import col

from firststrike.evaluation.comparison import Comparison, compare
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.log import judge_against
from firststrike.evaluation.measures import BY_KEY, Ratio, family, ratio
from firststrike.evaluation.selection import Selection
from firststrike.reports.view import View
from firststrike.store import runs
from firststrike.store.runs import Run

# Nobody accepts anything in a replay.
REPLAY_MEASURES = [
    *(measure for measure in family("accuracy") if measure.key not in ("false_accept", "out_of_scope")),
    *(BY_KEY[key] for key in ("parse_mean", "parse_p50", "parse_p95")),
]
NO_PATH_LENGTH = (
    "A replay can't give path length or first strike: nobody knows what people would have typed next."
)
_RESULTS = pl.Schema(
    {"id": pl.String(), "replayed": pl.String(), "replayed_ms": pl.Float64(), "error": pl.String()}
)


@dataclass(frozen=True)
class Replay:
    run: Run
    live: Selection
    replayed: Selection
    selected: int

    @cached_property
    def rows(self) -> dict[str, Row]:
        return {row.metric: row for row in estimate(self.replayed, (), REPLAY_MEASURES)}

    @cached_property
    def live_rows(self) -> dict[str, Row]:
        return {row.metric: row for row in estimate(self.live, (), REPLAY_MEASURES)}

    @cached_property
    def differences(self) -> dict[str, Comparison]:
        """The run less the live parser, over the inputs for which the live log has that figure too."""
        if self.live.interactions.is_empty():
            return {}
        live = self.live.interactions.with_columns(condition=pl.lit("live"))
        replayed = self.replayed.interactions.select(live.columns).with_columns(
            condition=pl.lit("run"),
            **{
                name: pl.when(live["offered"].is_not_null()).then(name)
                for name in ("offered", "oracle_size", "judged")
            },
            parse_ms=pl.when(live["parse_ms"].is_not_null()).then("parse_ms"),
        )
        live = live.with_columns(parse_ms=pl.when(replayed["parse_ms"].is_not_null()).then("parse_ms"))
        both = replace(self.live, interactions=pl.concat([live, replayed]))
        measures = [measure for measure in REPLAY_MEASURES if isinstance(measure, Ratio)]
        return {row.metric: row for row in compare(both, "live", measures)}

    @cached_property
    def changes(self) -> pl.DataFrame:
        """The judged inputs that one parser gets right at rank 1 and the other doesn't."""
        right, top = ratio("accuracy").numerator.fill_null(False), col("candidates").list.first()
        live = self.live.frame("interactions").select(
            "seq", "id", "text", "right", "judged", was=right, live_first=top
        )
        both = live.hstack(self.replayed.frame("interactions").select("error", now=right, run_first=top))
        return both.filter(col("judged") & (col("was") != col("now"))).with_columns(
            change=pl.when("now").then(pl.lit("fixed")).otherwise(pl.lit("broken")),
            right=col("right").cast(pl.List(pl.String)).list.join("|"),
        )

    @property
    def counts(self) -> dict[str, int]:
        fixed = int(self.changes["now"].sum())
        failed = self.replayed.interactions["error"].count()
        done = {"selected": self.selected, "replayed": len(self.live.interactions), "failed": failed}
        return done | {"fixed": fixed, "broken": len(self.changes) - fixed}

    def summary(self) -> dict[str, Any]:
        rows = [
            row._asdict()
            | {"live": self.live_rows[key].value}
            | {"against_live": self.differences[key]._asdict() if key in self.differences else None}
            for key, row in self.rows.items()
        ]
        about = {"name": self.run.name, "parser": self.run.parser, "created": self.run.created}
        return about | {"oracle": self.live.settings.oracle, "counts": self.counts, "rows": rows}


def open_replay(view: View, run: Run) -> Replay:
    with view.database.read() as connection:
        results = pl.DataFrame(runs.results(connection, run), _RESULTS, orient="row")
    live = view.selection.interactions.join(results, on="id", maintain_order="left")
    candidates = col("replayed").str.json_decode(pl.List(pl.String)).cast(live.schema["candidates"])
    replayed = live.with_columns(
        candidates=candidates, parse_ms="replayed_ms", failed=col("error").is_not_null()
    )
    replayed = replayed.with_columns(offered=col("candidates").list.n_unique().cast(pl.Int16))
    replayed = judge_against(replayed, view.top_n)
    return Replay(
        run,
        replace(view.selection, interactions=live),
        replace(view.selection, interactions=replayed),
        len(view.selection.interactions),
    )


def every_replay(view: View) -> list[Replay]:
    with view.database.read() as connection:
        found = runs.every(connection, view.study)
    return [open_replay(view, run) for run in found]
