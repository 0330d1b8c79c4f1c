"""Who was recruited, who was excluded, and who is analyzed."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.people.recruiting import completeness
from firststrike.analysis.query.sample import Sample
from firststrike.log.derived.exclusions import keys_of, matches_exclusion
from firststrike.log.metadata import with_metadata
from firststrike.model.annotations import Exclusion

# In the place of a condition, this stands for the whole study.
_ALL: str | None = None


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


@dataclass(frozen=True, kw_only=True)
class Turnout:
    """The people of one condition, or of all if that is None.

    Attributes:
        began: Those who gave an input there, or who enrolled to begin there.
        finished: Those of them who finished the study. None if nothing tells who did.
        excluded: For each reason, those who gave inputs there or were named, and of whom none is analyzed there.
        unfinished: Those who are analyzed, but are known not to have finished.
    """

    condition: str | None
    began: int
    finished: int | None
    excluded: dict[str, int]
    analyzed: int
    unfinished: int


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


def turnout(analysis: Analysis) -> list[Turnout]:
    """That of the whole study and then, if it has several conditions, of each. All are within the filters."""
    people, why = completeness(analysis.log), _why_excluded(analysis)
    began, analyzed = _met(analysis.filtered(analysis.log.interactions)), _met(analysis.sample.interactions)
    # Those who enrolled and gave no input match no filter.
    if not analysis.query.filter_pairs():
        for name, reached in people.remove(pl.col("participant").is_in(began[_ALL]))[
            "participant", "reached"
        ].rows():
            for condition in (_ALL, *reached):
                began[condition].add(name)
    finishers = _finishers(analysis, people)

    def of(condition: str | None) -> Turnout:
        gone = began[condition] - analyzed[condition]
        causes = (why.get((name, condition)) or why.get((name, _ALL)) for name in gone)
        return Turnout(
            condition=condition,
            began=len(began[condition]),
            finished=None if finishers is None else len(began[condition] & finishers),
            excluded=dict(Counter(sorted(filter(None, causes))).most_common()),
            analyzed=len(analyzed[condition]),
            unfinished=0 if finishers is None else len(analyzed[condition] - finishers),
        )

    conditions = sorted(filter(None, began))
    return [of(_ALL), *map(of, conditions if len(conditions) > 1 else ())]


def _why_excluded(analysis: Analysis) -> dict[tuple[str, str | None], str]:
    """The first reason for each person, in each condition and in all."""
    made = analysis.log.annotations.exclusions
    names = list(dict.fromkeys(exclusion.reason for exclusion in made))
    why = {(name, _ALL): exclusion.reason for exclusion in reversed(made) for name in exclusion.people}
    if made:
        left_out = _with_reason(analysis, analysis.log.interactions, names).unique()
        for name, condition, place in left_out.sort("reason", descending=True).iter_rows():
            why[name, condition] = why[name, _ALL] = names[place]
    return why


def _finishers(analysis: Analysis, people: pl.DataFrame) -> set[str] | None:
    """None if all met one condition and no app said who finished, since a dropout then looks like anyone else."""
    complete = set(people.filter("is_complete")["participant"])
    is_within = (people["reached"].list.len() > 1).any()
    was_told = any(enrollment.finished for enrollment in analysis.log.annotations.enrollments)
    return complete if is_within or was_told or len(complete) < len(people) else None


def _met(interactions: pl.DataFrame) -> defaultdict[str | None, set[str]]:
    """The people of each condition, and of all."""
    people = defaultdict[str | None, set[str]](set)
    for name, condition in (
        interactions.select("participant", "condition").unique().drop_nulls("participant").rows()
    ):
        people[condition].add(name)
        people[_ALL].add(name)
    return people


def _with_reason(analysis: Analysis, events: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """For each excluded event, its participant, its condition and the place of its first reason among the names."""
    made = analysis.log.annotations.exclusions
    excluded = with_metadata(
        analysis.filtered(events, pl.col("excluded")), analysis.log.metadata, keys_of(made)
    )
    places = (pl.when(matches_exclusion(one, excluded.columns)).then(names.index(one.reason)) for one in made)
    return excluded.with_columns(reason=pl.min_horizontal(places)).select(
        "participant", "condition", "reason"
    )


def matched(analysis: Analysis) -> list[tuple[Exclusion, int]]:
    """Each exclusion, with how many interactions of the whole study it matches."""
    log = analysis.log
    fields = with_metadata(log.interactions, log.metadata, keys_of(log.annotations.exclusions))
    return [
        (exclusion, fields.select((matches_exclusion(exclusion, fields.columns)).sum()).item())
        for exclusion in log.annotations.exclusions
    ]
