"""Whether a parser's newest version is better or worse than the one before."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.baseline import VERSION, find_baseline, versions
from firststrike.analysis.compare.pairs import LevelDifference
from firststrike.analysis.query.slicing import slicing
from firststrike.model.dimensions import Value
from firststrike.reports.document.results_table import Measures
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import Comparison, compare_slices, who_is_missing

_MOST_CONDITIONS = 12


class Release(NamedTuple):
    """The finding for one parser, whose condition is named if the study has several."""

    condition: Value
    sentence: str
    is_worse: bool


def releases(analysis: Analysis, measures: Measures) -> Iterator[Release]:
    """For each condition that has several versions. Conditions are never blended."""
    rows = analysis.sample.interactions
    if not measures or rows[VERSION].unique(maintain_order=True).count() < 2:
        return
    counts = rows.group_by("condition", maintain_order=True).agg(pl.col(VERSION).drop_nulls().n_unique())
    factor = slicing(analysis.log, VERSION)
    for condition in counts.filter(pl.col(VERSION) > 1)["condition"].head(_MOST_CONDITIONS):
        its = (
            analysis.changed(where={**analysis.query.where, "condition": [condition]})
            if len(counts) > 1
            else analysis
        )
        newest, before = versions(its.sample)[0], find_baseline(its.sample, factor)
        both = its.changed(where={**its.query.where, VERSION: [before, newest]})
        comparison = compare_slices(both, factor, baseline=str(before), only=measures)
        named = condition if len(counts) > 1 else None
        subject = f"newest version{'' if named is None else f' of {named}'}, {newest},"
        sentence = " ".join([*who_is_missing(comparison.named), _sentence(comparison, subject)])
        yield Release(named, sentence, any(row.judgment == "worse" for row in comparison.named))


def _sentence(comparison: Comparison, subject: str) -> str:
    rows, before = comparison.named, comparison.baseline
    ways = {way: [row for row in rows if row.judgment == way] for way in ("worse", "better")}
    if said := [f"clearly {way} than {before} on {_changes(its)}" for way, its in ways.items() if its]:
        return f"{'Clear already: the' if comparison.interim else 'The'} {subject} is {', and '.join(said)}."
    if comparison.interim or not any(row.p is not None for row in rows):
        sentence = f"Too early to tell whether the {subject} is better or worse than {before}."
    else:
        sentence = f"The {subject} is neither clearly better nor clearly worse than {before}."
    if behind := [row for row in rows if row.on_these_tasks.judgment(row.better) == "worse"]:
        limit = "they are too few or too varied to say more"
        sentence += f" On these tasks it was clearly worse on {_changes(behind)}, but {limit}."
    return sentence


def _changes(rows: Sequence[LevelDifference]) -> str:
    def change(row: LevelDifference) -> str:
        evidence = "" if row.evidence in (None, "labels") else f", by {wording.EVIDENCE[row.evidence]}"
        return f"{wording.lowered(row.label)} ({wording.change(row.verdict.difference, row.unit)}{evidence})"

    return wording.listing(map(change, rows))
