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
from firststrike.reports.words.plain_voice import TOO_NARROW, said_as_clear

_MOST_UNTESTED = 4


class Release(NamedTuple):
    """One version of a parser against the one before. Its condition is named if the study has several."""

    condition: Value
    sentence: str
    rows: Sequence[LevelDifference]
    is_newest: bool

    @property
    def is_worse(self) -> bool:
        """Whether it clearly is, on any measure."""
        return any(row.judgment == "worse" for row in self.rows)


def releases(analysis: Analysis, measures: Measures) -> Iterator[Release]:
    """For each condition that has several versions. Conditions are never blended."""
    rows = analysis.sample.interactions
    if not measures or rows[VERSION].unique(maintain_order=True).count() < 2:
        return
    counts = rows.group_by("condition", maintain_order=True).agg(pl.col(VERSION).drop_nulls().n_unique())
    for condition in counts.filter(pl.col(VERSION) > 1)["condition"]:
        if len(counts) == 1:
            yield from _of_one_parser(analysis, measures, None)
        else:
            yield from _of_one_parser(analysis.where("condition", condition), measures, condition)


def _of_one_parser(analysis: Analysis, measures: Measures, condition: Value) -> Iterator[Release]:
    """A stray event with a version of its own must not hide the last release. So it goes back until one is tested."""
    factor, known = slicing(analysis.log, VERSION), versions(analysis.sample)
    for age, version in enumerate(known[:-1][:_MOST_UNTESTED]):
        so_far = analysis.where(VERSION, *known[age:]) if age else analysis
        before = find_baseline(so_far.sample, factor)
        both = analysis.where(VERSION, before, version)
        comparison = compare_slices(both, factor, baseline=str(before), only=measures)
        rows, whose = comparison.named, "" if condition is None else f" of {condition}"
        subject = f"{'earlier' if age else 'newest'} version{whose}, {version},"
        sentence = " ".join([*who_is_missing(rows), _sentence(comparison, subject)])
        yield Release(condition, sentence, rows, is_newest=not age)
        if any(row.was_compared for row in rows):
            return


def _sentence(comparison: Comparison, subject: str) -> str:
    rows, before = comparison.named, comparison.baseline
    if not any(row.was_compared for row in rows):
        return f"The {subject} has too few data to be tested against {before}."
    ways = {way: [row for row in rows if row.judgment == way] for way in ("worse", "better")}
    if said := [f"clearly {way} than {before} on {_changes(its)}" for way, its in ways.items() if its]:
        claim = f"the {subject} is {', and '.join(said)}."
        sentence = said_as_clear(claim, is_interim=comparison.interim)
    elif comparison.interim:
        sentence = f"Too early to tell whether the {subject} is better or worse than {before}."
    else:
        sentence = f"The {subject} is neither clearly better nor clearly worse than {before}."
    if behind := [row for row in rows if row.is_worse_only_on_these_tasks]:
        sentence += f" On these tasks it was clearly worse on {_changes(behind)}, but {TOO_NARROW}."
    return sentence


def _changes(rows: Sequence[LevelDifference]) -> str:
    def change(row: LevelDifference) -> str:
        evidence = "" if row.evidence in (None, "labels") else f", by {wording.EVIDENCE[row.evidence]}"
        return f"{wording.lowered(row.label)} ({wording.change(row.verdict.difference, row.unit)}{evidence})"

    return wording.listing(map(change, rows))
