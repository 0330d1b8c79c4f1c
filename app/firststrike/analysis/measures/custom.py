"""A study's own measures, from its settings `measures` and `questionnaires`."""

import polars as pl

from firststrike.analysis.measures.definition import Basis, Ratio, Unit
from firststrike.log.study_log import Log
from firststrike.model.dimensions import METADATA
from firststrike.model.settings.design import Score
from firststrike.model.settings.study import CustomMeasure, Settings


def has_a_value(key: str) -> pl.Expr:
    """The interactions that the custom measure with this key is taken over."""
    return pl.col(key).is_not_null()


def custom_measures(log: Log) -> list[Ratio]:
    """Each is the mean of its column in the log."""
    return [_custom_measure(log, declared) for declared in log.settings.measures]


def _custom_measure(log: Log, declared: CustomMeasure) -> Ratio:
    key, field = declared.metric, declared.field.removeprefix(METADATA)
    unit, place = _unit(log.interactions[key]), "" if field == declared.field else " in the metadata"
    needs = f"Log {field}{place}, as a number or as true or false."
    # The nearest key may be a participant's word, so a log with pseudonyms doesn't name it.
    is_missing = place and not log.hider and not log.has_any(key)
    if is_missing and (names := log.metadata.names()) and declared.field not in names:
        needs = log.why_absent(declared.field)
    return Ratio(
        key=key,
        label=declared.label or declared.key,
        unit=unit,
        better=declared.better,
        basis=Basis(family="custom", noun="interactions with a value", rows=has_a_value(key), needs=needs),
        definition=f"The share in which {field} is true." if unit == "share" else f"The mean of {field}.",
        numerator=pl.col(key),
    )


def _unit(values: pl.Series) -> Unit:
    if values.dtype == pl.Boolean:
        return "share"
    return "number" if (values < 0).any() else "amount"


def questionnaire_measures(settings: Settings) -> list[Ratio]:
    """The mean of each questionnaire's score, and of each of its subscales."""
    return [
        Ratio(
            key=score.metric,
            label=score.label,
            unit="amount" if score.limits[0] >= 0 else "number",
            limits=score.limits,
            better=form.better,
            basis=Basis(
                family="questionnaires",
                noun="scored responses",
                rows=pl.col("counts") & pl.col(score.metric).is_not_null(),
                needs=f"Send or import answers to every item of the questionnaire {form.key}.",
                population="answers",
            ),
            definition=_scoring(score),
            numerator=pl.col(score.metric),
        )
        for form in settings.questionnaires
        for score in form.scores
    ]


def _scoring(score: Score) -> str:
    count, turned = len(score.items), sum(item.reversed for item in score.items)
    items = f"{count} item{'s' if count > 1 else ''} from {score.scale.low:g} to {score.scale.high:g}"
    if turned:
        items += f" ({turned} reversed)"
    words = {
        "mean": f"the mean of {items}",
        "sum": f"the sum of {items}",
        "percent": f"the mean of {items}, put on 0 to 100",
    }
    return f"The mean over responses of {words[score.scale.score]}."
