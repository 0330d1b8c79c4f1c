"""Sets a replayed run beside a live parser, on the same inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import polars as pl
from polars import col

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.comparison import differences
from firststrike.analysis.compare.pairs import LevelDifference
from firststrike.analysis.measures.bases import FRAMED
from firststrike.analysis.measures.catalog import BY_KEY, family, ratio
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.analysis.measures.evidence import SOUND
from firststrike.analysis.query.matches import CAME_FIRST
from firststrike.analysis.query.sample import Sample
from firststrike.log.derived.judging import judge_again
from firststrike.log.derived.slot_columns import TOP_SLOTS, as_lists, compared_as
from firststrike.model.annotations import Run
from firststrike.model.slots import frame_of

# Nobody accepts anything in a replay, and what is out of scope doesn't depend on the parser.
REPLAY_MEASURES = [
    *(measure for measure in family("accuracy") if measure.key not in ("false_accept", "out_of_scope")),
    *(BY_KEY[key] for key in ("parse_mean", "parse_p50", "parse_p95")),
    *family("slots"),
]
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


class Parses(NamedTuple):
    """The same inputs twice: as they were parsed live, and as the run parsed them."""

    live: Sample
    run: Sample

    def where(self, test: pl.Expr) -> "Parses":
        """Only some inputs."""
        return Parses(self.live.where(test), self.run.where(test))

    def by_labels(self) -> "Parses":
        """Clicks only know what the live parser offered, so they judge a run only if they are asked to."""
        if self.live.settings.oracle == "accepted":
            return self
        return Parses(self.live.by_only("labels"), self.run.by_only("labels"))


def parses(analysis: Analysis, run: Run) -> Parses:
    """Of the selected inputs that the run has a result for."""
    stored = list(analysis.log.archive.results(run))
    offers = (result.offered_slots for result in stored)
    frames = (None if offered is None else list(map(frame_of, offered)) for offered in offers)
    results = pl.DataFrame(stored, _RESULTS, orient="row").with_columns(replayed_slots=as_lists(frames))
    live = analysis.sample.interactions.join(results, on="id", maintain_order="left")
    candidates = col("replayed").str.json_decode(pl.List(pl.String)).cast(live.schema["candidates"])
    slots = compared_as(live["replayed_slots"], analysis.settings.slot_match).cast(
        live.schema["candidate_slots"]
    )
    replayed = live.with_columns(
        candidate_slots=slots, parse_ms="replayed_ms", parse_failed=col("error").is_not_null()
    )
    return Parses(analysis.sample.of(live), _offering(analysis.sample.of(replayed), candidates))


def _offering(sample: Sample, candidates: pl.Expr) -> Sample:
    rows = sample.interactions.with_columns(candidates=candidates)
    rows = rows.with_columns(candidate_count=col("candidates").list.n_unique().cast(pl.Int16))
    rows = rows.with_columns(pl.when(col("candidates").is_not_null()).then("candidate_count"))
    return sample.of(judge_again(rows, sample.settings, oracle=sample.oracle))


def side_by_side(both: Parses, *, has_one_parser: bool) -> list[ReplayRow]:
    """Every measure of the run. Several live parsers together are no parser, so then they have no figures here."""
    rows = {row.metric: row for row in _rows(both, REPLAY_MEASURES, has_one_parser)}
    unsound = [
        m for m in REPLAY_MEASURES if m.basis.judgeable is not None and rows[m.key].evidence not in SOUND
    ]
    if both.live.oracle != "labels":
        rows |= {row.metric: row for row in _rows(both.by_labels(), unsound, has_one_parser)}
    return list(rows.values())


def _rows(both: Parses, measures: Sequence[Ratio | Quantile], has_one_parser: bool) -> list[ReplayRow]:
    live = {row.metric: row.value for row in estimate(both.live, measures=measures)} if has_one_parser else {}
    against_live = _against_live(both, measures) if has_one_parser else {}
    return [
        ReplayRow(
            **{field.name: getattr(row, field.name) for field in fields(Row)},
            live=live.get(row.metric),
            against_live=against_live.get(row.metric),
        )
        for row in estimate(both.run, measures=measures)
    ]


def _against_live(both: Parses, measures: Sequence[Ratio | Quantile]) -> dict[str, LevelDifference]:
    """The run less the live parser, over the inputs for which both have that figure."""
    theirs = both.live.interactions
    if theirs.is_empty():
        return {}
    ours = _offering(
        both.run, pl.when(theirs["candidate_count"].is_not_null()).then("candidates")
    ).interactions
    parse_ms = pl.when(theirs["parse_ms"].is_not_null() & ours["parse_ms"].is_not_null()).then("parse_ms")
    sides = {"live": theirs, "run": ours.select(theirs.columns)}
    stacked = pl.concat(
        rows.with_columns(parse_ms=parse_ms, condition=pl.lit(name)) for name, rows in sides.items()
    )
    ratios = [measure for measure in measures if isinstance(measure, Ratio)]
    rows, _ = differences(both.live.of(stacked), baseline="live", measures=ratios)
    return {row.metric: row for row in rows}


def changes(both: Parses) -> pl.DataFrame:
    """The judged inputs that only one of them gets right at rank 1: by its id or, if `is_of_slots`, by those alone."""
    live, run = both.by_labels()

    def verdicts(sample: Sample, side: str) -> pl.DataFrame:
        has_right_slots = pl.when(FRAMED.rows).then(ratio("frame_accuracy").numerator)
        said = {"id": ratio("accuracy").numerator.fill_null(False), "frame": has_right_slots}
        said |= {"first": CAME_FIRST, "slots": TOP_SLOTS}
        return sample.frame().select(values.alias(f"{side}_{name}") for name, values in said.items())

    rows = live.interactions["seq", "text", "right_ids", "right_slots", "judged"]
    is_of_id = col("live_id") != col("run_id")
    return (
        rows.with_columns(*verdicts(live, "live"), *verdicts(run, "run"))
        .filter(col("judged"), is_of_id | (col("live_frame") != col("run_frame")))
        .with_columns(is_fixed=pl.when(is_of_id).then("run_id").otherwise("run_frame"), is_of_slots=~is_of_id)
    )
