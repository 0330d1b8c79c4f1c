"""Who took part: how many began, finished and were excluded, who they were, and what so many could find."""

import math
from collections.abc import Iterator, Sequence

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.attrition import Counts, Exclusions, Reason, Turnout, exclusions, turnout
from firststrike.analysis.compare.pairs import LevelDifference
from firststrike.analysis.measures.caveats import cluster_noun
from firststrike.analysis.people.answers import Tally
from firststrike.analysis.stats.effect_sizes import POWER, smallest_found
from firststrike.log.anonymity import WITHHELD
from firststrike.reports.document.results_table import Line
from firststrike.reports.document.text_table import TextTable
from firststrike.reports.paper import apa
from firststrike.reports.paper.sections import Prose, Section, Sentence, Symbol, paragraphs
from firststrike.reports.words import wording
from firststrike.reports.words.wording import listing, plural


def participants(analysis: Analysis, *, answers: Sequence[Tally], leading: Sequence[Line]) -> Section:
    """`answers` are the opening ones. The sample is justified by the first of the `leading` measures."""
    everyone, *conditions = turnout(analysis)
    stages = exclusions(analysis)
    said = paragraphs(
        [
            *_turnout(analysis, everyone, conditions),
            _analyzed(analysis, stages.analyzed),
            *_exclusions(stages, everyone),
        ],
        map(apa.of_tally, answers),
        _justification(analysis, leading),
    )
    return Section("Participants", said, [_table(everyone, conditions)] if conditions else [])


def _turnout(analysis: Analysis, everyone: Turnout, conditions: Sequence[Turnout]) -> Iterator[str]:
    if analysis.log.about.simulated:
        yield "The participants were simulated."
    if everyone.began:
        yield f"In all, {_stages(everyone)}."
    if conditions and all(_stages(part) == _stages(everyone) for part in conditions):
        yield "Those counts hold for each condition too."
    elif len(conditions) <= apa.MOST_CONDITIONS_IN_WORDS:
        yield from (f"With “{part.condition}”, {_stages(part)}." for part in conditions)
    if everyone.unfinished:
        yield f"We kept the data of {everyone.unfinished:,} who did not finish."
    if silent := everyone.began - everyone.analyzed - sum(everyone.excluded.values()):
        yield f"Of those who began, {silent:,} gave no input{' beyond practice' if len(analysis.log.practice) else ''}."


def _stages(part: Turnout) -> str:
    excluded = sum(part.excluded.values())
    stages = [f"{plural(part.began, 'person', 'people')} began"]
    stages += [] if part.finished is None else [f"{part.finished:,} finished"]
    stages += [f"{excluded or 'none'} {'was' if excluded < 2 else 'were'} excluded"]
    return listing(stages) + (f" ({_why(part)})" if excluded else "")


def _why(part: Turnout) -> str:
    if WITHHELD in part.excluded:
        return "for reasons that this anonymous report withholds"
    if len(part.excluded) == 1:
        return f"for “{next(iter(part.excluded))}”"
    return listing(f"{count:,} for “{reason}”" for reason, count in part.excluded.items())


def _table(everyone: Turnout, conditions: Sequence[Turnout]) -> TextTable:
    rows = [
        (
            part.condition or "All",
            f"{part.began:,}",
            wording.number(part.finished, "count"),
            f"{sum(part.excluded.values()):,}",
            f"{part.analyzed:,}",
        )
        for part in (*conditions, everyone)
    ]
    caption = "Participants. Those who finished are counted whether or not they were excluded."
    if len(conditions) > apa.MOST_CONDITIONS_IN_WORDS:
        caption += "".join(f" With “{part.condition}”: {_why(part)}." for part in conditions if part.excluded)
    return TextTable(
        "participants", caption, ("Condition", "Began", "Finished", "Excluded", "Analyzed"), rows
    )


def _analyzed(analysis: Analysis, counts: Counts) -> str:
    analyzed = plural(counts.interactions, "input")
    if counts.participants:
        analyzed += f" from {plural(counts.participants, 'participant')}"
        if nameless := analysis.sample.interactions["participant"].null_count():
            analyzed += f" and from unidentified users, who gave {nameless:,} of them"
    return f"We analyzed {analyzed}."


def _exclusions(stages: Exclusions, everyone: Turnout) -> Iterator[str]:
    if not (causes := stages.reasons):
        return
    total = _amounts(stages.excluded, responses=sum(cause.responses for cause in causes))
    if [cause.reason for cause in causes] in ([WITHHELD], list(everyone.excluded)):
        yield f"Exclusions left out {total}."
    else:
        each = (f"{_amounts(cause, responses=cause.responses)} for “{cause.reason}”" for cause in causes)
        yield f"Exclusions left out {'; '.join(each)}."


def _amounts(excluded: Counts | Reason, *, responses: int) -> str:
    counts = {"input": excluded.interactions, "survey response": responses}
    return listing(plural(count, noun) for noun, count in counts.items() if count)


def _justification(analysis: Analysis, leading: Sequence[Line]) -> Iterator[Sentence]:
    """What the sample could find. The power to find the effect that was seen would only restate its p."""
    design = analysis.settings.design
    if design and design.participants:
        yield f"We planned for {plural(design.participants, 'participant')}."
    row = next((row for line in leading for row in line.differences if row.df), None)
    if row and row.df:
        yield _power(row, cluster_noun(analysis.sample.interactions))
        least = smallest_found(row.df) * row.error
        test = "a final test on the sample so far would have" if row.verdict.is_interim else "our test had"
        gap = (
            f"a difference of {wording.size(least, row.unit)}"
            if least < row.span
            else "no possible difference"
        )
        yield f"Given the variation that we saw, {test} that power for {gap} in {wording.lowered(row.label)}."
        return
    for line in leading[:1]:
        ends = [(cell.low, cell.high) for cell in line.cells]
        if widths := [high - low for low, high in ends if low is not None and high is not None]:
            width = wording.size(max(widths), line.measure.unit)
            yield f"The sample placed {wording.lowered(line.label)} within a 95% interval {width} wide."


def _power(row: LevelDifference, noun: str) -> Prose:
    one, other = row.people
    if row.is_paired and row.paired > 1:
        who, smallest = (
            f"{row.paired:,} {noun} in each condition compared",
            smallest_found(row.paired - 1) / math.sqrt(row.paired),
        )
    else:
        who = f"groups of {one:,} and {other:,} {noun}"
        smallest = smallest_found(one + other - 2) * math.sqrt(1 / one + 1 / other)
    claim = f" test at α = .05 has {POWER:.0%} power to find an effect of "
    return [f"With {who}, a single two-sided ", Symbol("t"), claim, apa.cohens_d(row), f" = {smallest:.2f}."]
