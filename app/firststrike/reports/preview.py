"""The headline figures that an import would give, so that a misread file is seen before it is stored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.custom_measures import questionnaire_measures
from firststrike.evaluation.flow import count
from firststrike.evaluation.groups import groups_of
from firststrike.evaluation.log.in_memory import log_of
from firststrike.evaluation.measured import Measured
from firststrike.evaluation.measures import BY_KEY
from firststrike.reports import wording
from firststrike.settings import Settings

# More would make an import's memory grow with its file.
EVENTS_PREVIEWED = 20_000
_MEASURES = [
    BY_KEY[key]
    for key in (
        "first_strike",
        "task_success",
        "path_length",
        "perfect_recall",
        "top_n_recall",
        "latency_p50",
    )
]


@dataclass(frozen=True)
class Headline:
    """`basis` says what the `figures` are of. They are by label, and only those that the events allow."""

    basis: str
    figures: dict[str, str]


def headline(bodies: Sequence[str], settings: Settings, *, of: int) -> Headline:
    """From the JSON of the first of `of` new events."""
    analysis = Analysis(log_of(bodies, settings))
    interactions = analysis.sample.interactions
    counts, responses = count(interactions), len(analysis.sample.answers)
    conditions = interactions["condition"].drop_nulls().n_unique()
    basis = ", ".join(
        wording.plural(number, noun)
        for number, noun in (
            (counts.interactions, "interaction"),
            (counts.participants, "participant"),
            (conditions, "condition"),
            (responses, "response"),
        )
        if number or (noun == "interaction" and not responses)
    )
    measures = [*_MEASURES, *questionnaire_measures(settings)]
    groups = groups_of(analysis.sample, (), ("answers", "interactions"))
    # Values alone, since intervals would take longer than all the rest.
    found = [Measured(groups, measure, per_person=False) for measure in measures]
    return Headline(
        basis=basis if of <= len(bodies) else f"{basis}, in the first {len(bodies):,} of {of:,} new events",
        figures={
            own.measure.label_for(analysis.settings): wording.number(float(own.value[0]), own.measure.unit)
            for own in found
            if own.rows.count and math.isfinite(own.value[0]) and not own.is_withheld[0]
        },
    )
