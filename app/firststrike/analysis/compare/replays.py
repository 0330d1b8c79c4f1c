"""Sets a replayed run beside the live parser, on the same inputs."""

import json
from dataclasses import dataclass, fields, replace

import polars as pl
from polars import col

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.comparison import LevelDifference, differences
from firststrike.analysis.measures.catalog import BY_KEY, family, ratio
from firststrike.analysis.measures.definition import Ratio
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.analysis.query.matches import CAME_FIRST
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.results import Internal
from firststrike.log.derived.judging import UsedOracle, count_right
from firststrike.log.derived.slot_columns import as_lists, compared_as
from firststrike.model.annotations import Run
from firststrike.model.slots import frame_of

# Nobody accepts anything in a replay, and what is out of scope doesn't depend on the parser.
REPLAY_MEASURES = [
    *(measure for measure in family("accuracy") if measure.key not in ("false_accept", "out_of_scope")),
    *(BY_KEY[key] for key in ("parse_mean", "parse_p50", "parse_p95")),
    *family("slots"),
]
NO_PATH_LENGTH = (
    "A replay can't give path length or first strike: nobody knows what people would have typed next."
)
_RESULTS = pl.Schema(
    {
        "id": pl.String(),
        "replayed": pl.String(),
        "replayed_ms": pl.Float64(),
        "error": pl.String(),
        "replayed_slots": pl.String(),
    }
)


@dataclass(kw_only=True, slots=True)
class ReplayRow(Row):
    """One measure of the run, with the live parser's value on the same inputs, and the difference."""

    live: float | None
    against_live: LevelDifference | None
    live_row: Internal[Row]


@dataclass(frozen=True, kw_only=True)
class ReplayCounts:
    """How many inputs the filters select, and what became of those that were replayed."""

    selected: int
    replayed: int
    failed: int
    fixed: int
    broken: int


@dataclass(frozen=True, kw_only=True)
class Replay:
    """A run beside the live parser."""

    name: str
    parser: str
    created: str
    oracle: UsedOracle
    counts: ReplayCounts
    rows: list[ReplayRow]
    number: Internal[int]
    # The judged inputs that one parser gets right at rank 1 and the other doesn't.
    changes: Internal[pl.DataFrame]
    errors: Internal[pl.Series]


def replays(analysis: Analysis) -> list[Replay]:
    """Every run, oldest first."""
    return [replay(analysis, run) for run in analysis.log.archive.runs()]


def replay(analysis: Analysis, run: Run) -> Replay:
    """Over the selected inputs that the run has a result for."""
    live, replayed = _samples(analysis, run)
    against_live = _against_live(live, replayed)
    rows = []
    run_rows, live_rows = (estimate(sample, measures=REPLAY_MEASURES) for sample in (replayed, live))
    for row, live_row in zip(run_rows, live_rows, strict=True):
        figures = {field.name: getattr(row, field.name) for field in fields(Row)}
        difference = against_live.get(row.metric)
        rows.append(ReplayRow(**figures, live=live_row.value, against_live=difference, live_row=live_row))
    changes, errors = _changes(live, replayed), replayed.interactions["error"].drop_nulls()
    fixed = int(changes["is_fixed"].sum())
    counts = ReplayCounts(
        selected=len(analysis.sample.interactions),
        replayed=len(live.interactions),
        failed=len(errors),
        fixed=fixed,
        broken=len(changes) - fixed,
    )
    return Replay(
        name=run.name,
        parser=run.parser,
        created=run.created,
        oracle=analysis.oracle,
        counts=counts,
        rows=rows,
        number=run.id,
        changes=changes,
        errors=errors,
    )


def _samples(analysis: Analysis, run: Run) -> tuple[Sample, Sample]:
    """The same inputs twice: as they were parsed live, and as the run parsed them."""
    results = pl.DataFrame(list(analysis.log.archive.results(run)), _RESULTS, orient="row")
    live = analysis.sample.interactions.join(results, on="id", maintain_order="left")
    candidates = col("replayed").str.json_decode(pl.List(pl.String)).cast(live.schema["candidates"])
    frames = [text and list(map(frame_of, json.loads(text))) for text in live["replayed_slots"].to_list()]
    slots = compared_as(as_lists(frames), analysis.settings.slot_match).cast(live.schema["candidate_slots"])
    replayed = live.with_columns(
        candidate_slots=slots,
        candidates=candidates,
        parse_ms="replayed_ms",
        parse_failed=col("error").is_not_null(),
    ).with_columns(candidate_count=col("candidates").list.n_unique().cast(pl.Int16))
    replayed = count_right(replayed, top_n=analysis.settings.top_n)
    return replace(analysis.sample, interactions=live), replace(analysis.sample, interactions=replayed)


def _against_live(live: Sample, replayed: Sample) -> dict[str, LevelDifference]:
    """The run less the live parser, over the inputs for which both have that figure."""
    theirs, ours = live.interactions, replayed.interactions.select(live.interactions.columns)
    if theirs.is_empty():
        return {}
    live_has_candidates = theirs["candidate_count"].is_not_null()
    both_timed = theirs["parse_ms"].is_not_null() & ours["parse_ms"].is_not_null()
    parse_ms = pl.when(both_timed).then("parse_ms")
    ours = ours.with_columns(
        *(
            pl.when(live_has_candidates).then(name)
            for name in ("candidate_count", "right_count", "judged", "slots_right")
        ),
        parse_ms=parse_ms,
        condition=pl.lit("run"),
    )
    theirs = theirs.with_columns(parse_ms=parse_ms, condition=pl.lit("live"))
    both = replace(live, interactions=pl.concat([theirs, ours]))
    measures = [measure for measure in REPLAY_MEASURES if isinstance(measure, Ratio)]
    rows, _ = differences(both, baseline="live", measures=measures)
    return {row.metric: row for row in rows}


def _changes(live: Sample, replayed: Sample) -> pl.DataFrame:
    is_right = ratio("accuracy").numerator.fill_null(False)
    before = live.frame().select(
        "seq", "text", "right_ids", "judged", was_right=is_right, live_first=CAME_FIRST
    )
    after = replayed.frame().select(is_fixed=is_right, run_first=CAME_FIRST)
    changed = before.hstack(after).filter(col("judged") & (col("was_right") != col("is_fixed")))
    return changed.with_columns(right=col("right_ids").cast(pl.List(pl.String)).list.join("|"))
