"""Does the parser meet its acceptance criteria: overall, in each situation, and as its repertoire grows?"""

import math
from dataclasses import dataclass
from itertools import cycle, product
from typing import Literal

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.analysis.measures.evidence import Evidence
from firststrike.analysis.query.groups import MAX_GROUPS, Group
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.results import Internal, Notes
from firststrike.analysis.stats.anytime import Watch
from firststrike.log.derived.judging import UsedOracle
from firststrike.log.dimension_values import dimension_values
from firststrike.model.settings.study import Criterion

Verdict = Literal["met", "not_met", "too_few_data", "untested"]


@dataclass(frozen=True, kw_only=True)
class Score:
    """One criterion in one group. `low` and `high` are the ordinary interval, and `row` has the one that decides."""

    group: Group
    measure: str
    at_least: float | None
    at_most: float | None
    verdict: Verdict
    value: float | None = None
    low: float | None = None
    high: float | None = None
    evidence: Evidence | None = None
    row: Internal[Row | None] = None


@dataclass(frozen=True, kw_only=True)
class Scorecard:
    """`untested` lists the declared situations that nobody reached. With `interim`, the study is open."""

    oracle: UsedOracle
    interim: bool
    notes: Notes
    untested: list[str]
    rows: list[Score]

    @property
    def unpooled(self) -> list[Score]:
        """Without the rows that pool several conditions, in which a good one would hide a poor one.

        A pooled row stays if it fails, or if no condition has a row for its place.
        """
        split = [score for score in self.rows if "condition" in score.group]
        pooled = [score for score in self.rows if "condition" not in score.group]
        shown = (_failing(pooled) - _failing(split)) | (set(map(_place, pooled)) - set(map(_place, split)))
        return split + [score for score in pooled if _place(score) in shown]


def _place(score: Score) -> tuple[object, ...]:
    return tuple(item for item in score.group.items() if item[0] != "condition")


def _failing(scores: list[Score]) -> set[tuple[object, ...]]:
    return {_place(score) for score in scores if score.verdict == "not_met"}


def scorecard(analysis: Analysis) -> Scorecard:
    """Each criterion overall, in each situation and at each repertoire size; then all that in each condition."""
    sample, criteria = analysis.sample, analysis.settings.criteria
    watch = analysis.standing.watch
    reached = set(sample.interactions["situation"].unique())
    declared = dict.fromkeys(analysis.settings.situations)
    # One that a filter leaves out was not asked about.
    asked = analysis.query.where.get("situation", declared)
    untested = [name for name in declared if name in asked and name not in reached]
    rows = []
    if criteria:
        rows += _scores(sample, watch) + _scores(sample, watch, "situation")
        rows += _untested(sample, [{"situation": name} for name in untested])
        rows += _scores(sample, watch, "repertoire_size")
    if criteria and sample.interactions["condition"].drop_nulls().n_unique() > 1:
        for by in ((), ("situation",), ("repertoire_size",)):
            rows += _scores(sample, watch, "condition", *by)
        rows += _untested(sample, _unreached(sample, [name for name in declared if name in reached]))
    return Scorecard(
        oracle=analysis.oracle, interim=watch.is_open, notes=analysis.notes, untested=untested, rows=rows
    )


def _unreached(sample: Sample, situations: list[str]) -> list[Group]:
    """Each condition, with each of these situations that nobody reached in it."""
    pairs = sample.interactions.select("condition", "situation").unique(maintain_order=True)
    reached, most = set(pairs.iter_rows()), MAX_GROUPS // (len(situations) + 1)
    conditions = pairs["condition"].drop_nulls().unique(maintain_order=True).head(most)
    unreached = (pair for pair in product(conditions, situations) if pair not in reached)
    return [{"condition": condition, "situation": situation} for condition, situation in unreached]


def _untested(sample: Sample, groups: list[Group]) -> list[Score]:
    places = product(groups, sample.settings.criteria)
    return [Score(group=group, **criterion.model_dump(), verdict="untested") for group, criterion in places]


def _scores(sample: Sample, watch: Watch, *by: str) -> list[Score]:
    criteria = sample.settings.criteria
    room = MAX_GROUPS
    for dimension in by:
        sample = sample.largest(dimension_values(dimension), room)
        room = max(room // max(sample.interactions[dimension].n_unique(), 1), 1)
    measures = [sample.measures[criterion.measure] for criterion in criteria]
    rows = estimate(sample, by=by, measures=measures, watch=watch)
    ordinary = estimate(sample, by=by, measures=measures) if watch.is_open else rows
    return [
        Score(
            group=row.group,
            **criterion.model_dump(),
            verdict="too_few_data"
            if row.rests_on_picked_labels(sample.settings)
            else _verdict(criterion, row),
            value=row.value,
            low=usual.low,
            high=usual.high,
            evidence=row.evidence,
            row=row,
        )
        for row, usual, criterion in zip(rows, ordinary, cycle(criteria))
        if None not in row.group.values()
    ]


def _verdict(criterion: Criterion, row: Row) -> Verdict:
    """Met or not only when the whole interval says so."""
    if row.low is None or row.high is None:
        return "too_few_data"
    floor = -math.inf if criterion.at_least is None else criterion.at_least
    ceiling = math.inf if criterion.at_most is None else criterion.at_most
    if row.high < floor or row.low > ceiling:
        return "not_met"
    # A percentile's interval can't reach past the largest value seen, so with few values it proves nothing.
    if row.low >= floor and row.high <= ceiling and not row.has_note("few_values"):
        return "met"
    return "too_few_data"
