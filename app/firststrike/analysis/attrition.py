"""Who was recruited, who was excluded, and who is analyzed."""

from collections import Counter
from dataclasses import dataclass, replace

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.query.sample import Sample
from firststrike.log.derived.exclusions import keys_of, matches_exclusion
from firststrike.log.metadata import with_metadata
from firststrike.model.annotations import Exclusion


@dataclass(frozen=True, kw_only=True)
class Counts:
    """How much of a study there is."""

    participants: int
    negotiations: int
    interactions: int


@dataclass(frozen=True, kw_only=True)
class Flow:
    """A participant counts as excluded when nothing of theirs is analyzed."""

    recruited: Counts
    excluded: Counts
    analyzed: Counts

    def stages(self) -> dict[str, Counts]:
        """The three, in order."""
        return {"Recruited": self.recruited, "Excluded": self.excluded, "Analyzed": self.analyzed}


@dataclass(frozen=True, kw_only=True)
class Reason:
    """What was excluded for one reason. What several reasons match counts under the first.

    Attributes:
        participants: Those of whom no interaction is left.
        responses: Overall ratings and questionnaires.
    """

    reason: str
    participants: int
    interactions: int
    responses: int


@dataclass(frozen=True, kw_only=True)
class Exclusions(Flow):
    """A study's exclusions, and what they do to the part of it that the filters leave."""

    exclusions: list[Exclusion]
    reasons: list[Reason]


def count(sample: Sample) -> Counts:
    """A negotiation goes with its first attempt, and a skipped task is one too."""
    interactions = sample.interactions
    return Counts(
        # Three times as fast as n_unique, which sorts.
        participants=interactions["participant"].unique(maintain_order=True).count(),
        negotiations=int(interactions["opens_negotiation"].sum()) + len(sample.skipped),
        interactions=len(interactions),
    )


def flow(analysis: Analysis) -> Flow:
    """Within the analysis's filters."""
    recruited = analyzed = count(analysis.sample)
    if analysis.log.annotations.exclusions:
        rows, skipped = map(analysis.filtered, (analysis.log.interactions, analysis.log.skipped))
        recruited = count(replace(analysis.sample, interactions=rows, skipped=skipped))
    excluded = Counts(**{name: number - getattr(analyzed, name) for name, number in vars(recruited).items()})
    return Flow(recruited=recruited, excluded=excluded, analyzed=analyzed)


def exclusions(analysis: Analysis) -> Exclusions:
    """Every exclusion, with the flow."""
    made = list(analysis.log.annotations.exclusions)
    return Exclusions(exclusions=made, reasons=reasons(analysis), **vars(flow(analysis)))


def reasons(analysis: Analysis) -> list[Reason]:
    """Those that leave out anything within the analysis's filters, the oldest first."""
    log = analysis.log
    names = list(dict.fromkeys(exclusion.reason for exclusion in log.annotations.exclusions))
    if not names:
        return []
    interactions, ratings, answers = (
        _with_reason(analysis, events, names) for events in (log.interactions, log.ratings, log.answers)
    )
    is_gone = ~pl.col("participant").is_in(analysis.sample.interactions["participant"].drop_nulls().implode())
    people = interactions.filter(is_gone).group_by("participant").agg(pl.col("reason").min())
    gone, inputs = Counter(people["reason"]), Counter(interactions["reason"])
    # A response that no exclusion matches went with its person's interactions.
    theirs = interactions.group_by("participant").agg(theirs=pl.col("reason").min())
    given = pl.concat([ratings, answers]).join(theirs, on="participant", how="left")
    responses = Counter(given["reason"].fill_null(given["theirs"]))
    return [
        Reason(reason=name, participants=gone[place], interactions=inputs[place], responses=responses[place])
        for place, name in enumerate(names)
        if inputs[place] or responses[place]
    ]


def _with_reason(analysis: Analysis, events: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """For each excluded event, its participant and the place of its first reason among the names."""
    made = analysis.log.annotations.exclusions
    excluded = with_metadata(
        analysis.filtered(events, pl.col("excluded")), analysis.log.metadata, keys_of(made)
    )
    places = (pl.when(matches_exclusion(one, excluded.columns)).then(names.index(one.reason)) for one in made)
    return excluded.with_columns(reason=pl.min_horizontal(places)).select("participant", "reason")


def matched(analysis: Analysis) -> list[tuple[Exclusion, int]]:
    """Each exclusion, with how many interactions of the whole study it matches."""
    log = analysis.log
    fields = with_metadata(log.interactions, log.metadata, keys_of(log.annotations.exclusions))
    return [
        (exclusion, fields.select((matches_exclusion(exclusion, fields.columns)).sum()).item())
        for exclusion in log.annotations.exclusions
    ]
