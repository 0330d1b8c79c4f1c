"""Which measures a study leads with, and which of its measures only repeat another."""

from collections.abc import Iterator, Mapping, Sequence

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.measures import BY_KEY
from firststrike.reports import wording

# From each line, the first measure that has a value.
_BEST = (
    ("first_strike",),
    ("task_success",),
    ("time_on_task_p50",),
    ("path_length",),
    ("labeled_f", "accuracy"),
    ("frame_accuracy",),
    ("top_n_recall", "accepted_in_top_n"),
    ("latency_p50", "parse_p50"),
    ("speed_rating", "overall_speed_rating"),
)
# These keep their place on the overview, whatever the primary measures are.
_ALWAYS = ("first_strike", "task_success", "path_length", "top_n_recall", "latency_p50")
OWN_FAMILIES = ("questionnaires", "custom")


def leading_measures(analysis: Analysis) -> list[Ratio | Quantile]:
    """The primary measures or, if none of them has a value, the best that the log supports."""
    measures = analysis.measures
    if primary := _measured(analysis, [measures[key] for key in analysis.settings.primary]):
        return primary
    measured = _measured(analysis, [BY_KEY[key] for keys in _BEST for key in keys])
    if analysis.oracle == "accepted":
        # The right slots would be the parser's own.
        measured = [measure for measure in measured if measure.key != "frame_accuracy"]
    best = [next((BY_KEY[key] for key in keys if BY_KEY[key] in measured), None) for keys in _BEST]
    own = _measured(
        analysis, [measure for measure in measures.values() if measure.basis.family in OWN_FAMILIES]
    )
    return [*filter(None, best), *own]


def headline_measures(analysis: Analysis) -> list[Ratio | Quantile]:
    """The leading measures, and then those that every study shows if it has them."""
    return list(
        dict.fromkeys([*leading_measures(analysis), *_measured(analysis, [BY_KEY[key] for key in _ALWAYS])])
    )


def _measured(analysis: Analysis, measures: Sequence[Ratio | Quantile]) -> list[Ratio | Quantile]:
    rows = estimate(analysis.sample, measures=measures)
    return [measure for measure, row in zip(measures, rows, strict=True) if row.value is not None]


def repeats(measures: Sequence[Ratio | Quantile], rows: Sequence[Row]) -> dict[str, str]:
    """For each measure whose value in every group is that of an earlier one of its kind, the earlier one's key.

    A parser that offers one candidate has the same recall at every n, for one.
    """
    values: dict[str, list[float | None]] = {}
    for row in rows:
        values.setdefault(row.metric, []).append(None if row.value is None else round(row.value, 12))
    first: dict[object, str] = {}
    found = {}
    for measure in measures:
        own = tuple(values.get(measure.key, ()))
        is_own = measure.basis.family in OWN_FAMILIES
        if is_own or all(value is None for value in own):
            continue
        kind = (measure.basis.family, "share" if measure.unit == "score" else measure.unit, measure.better)
        if (earlier := first.setdefault((kind, own), measure.key)) != measure.key:
            found[measure.key] = earlier
    return found


def equalities(
    analysis: Analysis, measures: Sequence[Ratio | Quantile], repeated: Mapping[str, str]
) -> Iterator[str]:
    """For each of these measures that others repeat, a sentence that names them."""
    for measure in measures:
        label = measure.label_for(analysis.settings)
        same = (analysis.measures[key] for key, first in repeated.items() if first == measure.key)
        if others := [wording.lowered(own.label_for(analysis.settings)) for own in same]:
            yield f"{label} here equals {wording.listing(others)}."
