"""Checks the settings that name measures, which the settings themselves know nothing of."""

from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.errors import BadInput, quoted, unknown
from firststrike.log.derived.custom_columns import check_fields
from firststrike.model.settings.design import QUESTIONNAIRE
from firststrike.model.settings.study import CUSTOM, Settings


def check_measures(settings: Settings) -> None:
    """Raises `BadInput` for a criterion or a primary measure that is about no measure of the study."""
    check_fields(settings)
    known = [*BY_KEY, *(measure.metric for measure in settings.measures)]
    known += [score.metric for form in settings.questionnaires for score in form.scores]
    for key in settings.primary:
        _check_known(key, known, used_by="The list of primary measures")
    for criterion in settings.criteria:
        _check_known(criterion.measure, known, used_by="A criterion")
        is_a_share = criterion.measure in BY_KEY and BY_KEY[criterion.measure].unit == "share"
        if is_a_share and not all(
            0 <= (limit or 0) <= 1 for limit in (criterion.at_least, criterion.at_most)
        ):
            message = f"criteria: {criterion.measure} is a share, so its limit is from 0 to 1 (100%)."
            raise BadInput("bad_setting", message)


def _check_known(key: str, known: list[str], *, used_by: str) -> None:
    if key in known:
        return
    if key.startswith((CUSTOM, QUESTIONNAIRE)):
        message = f"{used_by} names {quoted(key)}, which would not be one of the study's measures."
        raise BadInput("bad_setting", message)
    raise BadInput("bad_setting", f"{used_by}: {unknown(key, 'a measure', known)}")
