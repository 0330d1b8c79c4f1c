"""What to do next, in sentences: what to fix first in a parser, and what more labels would buy."""

import math
from typing import NamedTuple

import numpy as np

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.improve.fixes import Fix
from firststrike.analysis.measures.bases import IS_INPUT
from firststrike.analysis.measures.catalog import ratio
from firststrike.analysis.measures.correction import FEWEST_SAMPLED
from firststrike.analysis.measures.evidence import LABELS_ADVISED, OUTGROWN
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import Groups
from firststrike.reports.words import wording

_LONGEST_ID = 60
# A condition with less of the log than this would take thousands of labels to reach.
_SMALLEST_SHARE = 0.02


class Advice(NamedTuple):
    """A sentence, and the fix whose inputs it leads to."""

    text: str
    fix: Fix


def of_fix(fix: Fix) -> Advice:
    """Such as "“a” is taken for “b”. Mending that would gain 4.2 points of top-1 recall."."""
    names = [name and f"“{wording.told_apart([name], limit=_LONGEST_ID)[0]}”" for name in fix.names]
    row = fix.gain
    points = wording.size(row.value or 0, "share")
    if row.evidence == "sample":
        # The largest of many small estimates is partly luck, so it gets no decimals, and no interval.
        points = f"roughly {wording.plural(max(round(100 * (row.value or 0)), 1), 'point')}"
    share = wording.number(row.value, "share")
    match fix.kind:
        case "confusion":
            fault = f"is taken for {names[1]}" if names[1] else "gets no answer"
            text = f"{names[0]} {fault}. Mending that would gain {points} of top-1 recall."
        case "never_offered":
            text = f"People want {names[0]}, which it never offers. Adding that could gain {points} of top-1 recall."
        case "slot":
            text = f"The worst slot is {names[0]}. Mending it alone would gain {points} of frame accuracy."
        case "out_of_scope":
            text = (
                f"{share} of inputs ask for something that no id covers. Read them for anything worth adding."
            )
        case "unexplained":
            text = f"{share} of inputs led to no accept. Only labels can tell what those people wanted."
    return Advice(text, fix)


def labeling_outlook(analysis: Analysis) -> str:
    """What the next labels of a random sample would do for top-1 recall, in the condition that needs them most."""
    sample = Analysis(analysis.log).changed(oracle="auto").sample
    measured = Measured(
        Groups(sample, ["condition"], ["interactions"]), ratio("perfect_recall"), per_person=False
    )
    inputs, grounds = measured.cells.over(IS_INPUT).totals(), measured.grounds or []
    shares = inputs / max(inputs.sum(), 1)
    wanting = [
        place
        for place, each in enumerate(grounds)
        if each.evidence != "labels" and each.known < each.judgeable and shares[place] >= _SMALLEST_SHARE
    ]
    if not wanting:
        return ""

    def where(place: int) -> str:
        return f" with {wording.name(measured.groups.labels[place]['condition'])}" if len(grounds) > 1 else ""

    low, high = measured.interval
    if uncorrected := [place for place in wanting if grounds[place].sampled < FEWEST_SAMPLED]:
        place = min(uncorrected, key=lambda place: (grounds[place].sampled - FEWEST_SAMPLED) / shares[place])
        drawn = grounds[place].sampled
        needed = math.ceil((min(FEWEST_SAMPLED, inputs[place]) - drawn) / shares[place])
        # The widest that a share's interval can be, at one half.
        half = 0.98 / math.sqrt(drawn + LABELS_ADVISED * shares[place])
        # Having only these people adds as much as it does to the figure by clicks.
        half = min(
            math.hypot(
                half, np.nan_to_num(high[place] - low[place]) / 2 if grounds[place].click_share else 0
            ),
            0.5,
        )
        return (
            f"About {wording.plural(needed, 'more label')}, drawn at random, will begin to correct top-1 recall"
            f"{where(place)}. {LABELS_ADVISED} more would give it to within about ±{wording.size(half, 'share')}, "
            "and closer if clicks are mostly right."
        )
    if outgrown := [note for place in wanting for note in grounds[place].notes if note.code == OUTGROWN]:
        return f"{outgrown[0].text} More labels, drawn at random, will cover them."
    corrected = [place for place in wanting if measured.is_corrected[place] and high[place] > low[place]]
    if not (corrected and measured.correction):
        return ""
    place = max(corrected, key=lambda place: high[place] - low[place])
    half, drawn = (high[place] - low[place]) / 2, grounds[place].sampled
    # The sample's part of the variance goes by 1/n − 1/N. The rest is from having only these people.
    of_sample = measured.correction.sample_variance[place] + measured.correction.padding[place]
    part = min(of_sample / measured.spread.variance[place], 1)
    later = min(drawn + LABELS_ADVISED * shares[place], inputs[place])
    left = (1 / later - 1 / inputs[place]) / (1 / drawn - 1 / inputs[place])
    narrowed = half * math.sqrt(1 - part + part * left)
    return (
        f"Top-1 recall{where(place)} is known to within ±{wording.size(half, 'share')}, from {drawn:,} sampled labels. "
        f"{LABELS_ADVISED} more would narrow that to about ±{wording.size(narrowed, 'share')}."
    )
