"""Does the parser meet its acceptance criteria: overall, in each situation, and as its repertoire grows?"""

import math
from dataclasses import dataclass
from itertools import cycle
from typing import Literal

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.filtering import dimension_values
from firststrike.evaluation.groups import MAX_GROUPS, Group
from firststrike.evaluation.log.judging import UsedOracle
from firststrike.evaluation.results import Internal, Notes
from firststrike.evaluation.sample import Sample
from firststrike.settings import Criterion

Verdict = Literal["met", "not_met", "too_few_data", "untested"]


@dataclass(frozen=True, kw_only=True)
class Score:
    """One criterion in one group."""

    group: Group
    measure: str
    at_least: float | None
    at_most: float | None
    verdict: Verdict
    value: float | None = None
    low: float | None = None
    high: float | None = None
    row: Internal[Row | None] = None


@dataclass(frozen=True, kw_only=True)
class Scorecard:
    """`untested` lists the declared situations that nobody reached."""

    oracle: UsedOracle
    notes: Notes
    untested: list[str]
    rows: list[Score]

    @property
    def unpooled(self) -> list[Score]:
        """Without the rows that pool several conditions, in which a good one would hide a poor one.

        A pooled row stays if it fails, or if no condition has a row for its place.
        """
        own = [score for score in self.rows if "condition" in score.group]
        covered = {_place(score) for score in own}
        pooled = [score for score in self.rows if "condition" not in score.group]
        failing = {_place(score) for score in pooled if score.verdict == "not_met"}
        failing -= {_place(score) for score in own if score.verdict == "not_met"}
        return [
            *own,
            *(score for score in pooled if _place(score) in failing or _place(score) not in covered),
        ]


def _place(score: Score) -> tuple[object, ...]:
    return tuple(item for item in score.group.items() if item[0] != "condition")


def scorecard(analysis: Analysis) -> Scorecard:
    """Each criterion overall, in each situation and at each repertoire size; then all that in each condition."""
    sample, criteria = analysis.sample, analysis.settings.criteria
    reached = set(sample.interactions["situation"].unique())
    declared = dict.fromkeys(analysis.settings.situations)
    # One that a filter leaves out was not asked about.
    asked = analysis.query.where.get("situation", declared)
    untested = [name for name in declared if name in asked and name not in reached]
    never_reached = [
        Score(group={"situation": name}, **criterion.model_dump(), verdict="untested")
        for name in untested
        for criterion in criteria
    ]
    rows = []
    if criteria:
        rows = [
            *_scores(sample),
            *_scores(sample, "situation"),
            *never_reached,
            *_scores(sample, "repertoire_size"),
        ]
    if criteria and sample.interactions["condition"].drop_nulls().n_unique() > 1:
        for by in ((), ("situation",), ("repertoire_size",)):
            rows += _scores(sample, "condition", *by)
        rows += _unreached_in_a_condition(sample, [name for name in declared if name in reached])
    return Scorecard(oracle=analysis.oracle, notes=analysis.notes, untested=untested, rows=rows)


def _unreached_in_a_condition(sample: Sample, situations: list[str]) -> list[Score]:
    pairs = sample.interactions.select("condition", "situation").unique(maintain_order=True)
    reached = set(pairs.iter_rows())
    conditions = (
        pairs["condition"].drop_nulls().unique(maintain_order=True).head(MAX_GROUPS // (len(situations) + 1))
    )
    return [
        Score(group={"condition": condition, "situation": name}, **criterion.model_dump(), verdict="untested")
        for condition in conditions
        for name in situations
        if (condition, name) not in reached
        for criterion in sample.settings.criteria
    ]


def _scores(sample: Sample, *by: str) -> list[Score]:
    criteria = sample.settings.criteria
    room = MAX_GROUPS
    for dimension in by:
        sample = sample.largest(dimension_values(dimension), room)
        room = max(room // max(sample.interactions[dimension].n_unique(), 1), 1)
    rows = estimate(sample, by=by, measures=[sample.measures[criterion.measure] for criterion in criteria])
    return [
        Score(
            group=row.group,
            **criterion.model_dump(),
            verdict=_verdict(criterion, row),
            value=row.value,
            low=row.low,
            high=row.high,
            row=row,
        )
        for row, criterion in zip(rows, cycle(criteria))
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
