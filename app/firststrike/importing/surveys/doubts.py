"""Asks about responses that would be scored, but perhaps wrongly."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from firststrike.errors import quoted
from firststrike.importing.advice import Question, read_as
from firststrike.importing.reader import Reading
from firststrike.importing.tables.table import as_text
from firststrike.model.dimensions import ANSWERS
from firststrike.model.events.fields import WHO
from firststrike.model.questionnaires import AnswerRules, agreement_step
from firststrike.model.settings.design import Questionnaire

# NASA-TLX is scored from 0 to 100 in steps of 5, but its paper form has 21 ticks.
_TICKS, _STEP, _WIDE_SCALE = 21, 5, 100
Responses = Sequence[Mapping[str, Any]]


def check_the_scale(
    reading: Reading, responses: Responses, form: Questionnaire, headings: Mapping[str, str]
) -> None:
    """`headings` are those of the columns, by item."""
    given = [
        each["answers"][item.key] for each in responses for item in form.scored if item.key in each["answers"]
    ]
    if not (given and form.scale):
        return
    rules, (low, high, _), texts = AnswerRules([form]), form.scale, sorted(set(map(as_text, given)))
    points = {text: point for text in texts if (point := rules.point_of(form, text)) is not None}
    words: dict[float, str] = {}
    for text in filter(agreement_step, points):
        if agreement_step(other := words.setdefault(points[text], text)) != agreement_step(text):
            raise Question(
                "ambiguous_scale",
                f"{reading.name} has both {quoted(other)} and {quoted(text)}, which are one point from {low:g} to "
                f"{high:g}. Correct the scale of {form.key} under Design, or export numbers.",
            )
    is_told = any(target.startswith(ANSWERS) for target in reading.options.mapping.values())
    are_ticks = any(point % _STEP for point in points.values()) and max(points.values()) <= _TICKS
    if high - low >= _WIDE_SCALE and are_ticks and not is_told:
        item = next(item.key for item in form.scored if item.key in headings)
        raise Question(
            "ambiguous_scale",
            f"{reading.name}: {form.key} goes from {low:g} to {high:g}, but no answer is above "
            f"{max(points.values()):g}. If they count ticks, give {form.key} the form's own ends under Design, "
            f"such as 1 and {_TICKS}, and the score percent, which puts it on 0 to 100.",
            read_as(f"they are from {low:g} to {high:g}", headings[item], ANSWERS + item),
        )


def check_for_a_condition(reading: Reading, responses: Responses, headings: Mapping[str, str]) -> None:
    """People with several rows may have one for each condition. `headings` are of the columns that might say which."""
    people = defaultdict[str, list[Mapping[str, Any]]](list)
    for response in responses:
        people[repr([response.get(field) for field in WHO])].append(response["answers"])
    repeated = [rows for rows in people.values() if len(rows) > 1]
    conditions = {
        name.casefold() for name in reading.options.known.get("condition", ()) if not name.isdecimal()
    }
    has_one = any("condition" in response for response in responses) or "condition" in reading.options.fill
    for name, heading in () if has_one else headings.items():
        given = {as_text(response["answers"].get(name)).casefold() for response in responses} - {""}
        if given and given <= conditions:
            raise Question(
                "ambiguous_condition",
                f"{reading.name} has no column for the condition, but {quoted(heading)} holds the study's conditions.",
                read_as("it is the condition that the row is about", heading, "condition"),
                read_as("it is an answer, such as a preference", heading, ANSWERS + name),
            )
    for name, heading in headings.items() if repeated else ():
        counts = Counter(as_text(response["answers"].get(name)) for response in responses)
        held = (frozenset(as_text(row.get(name)) for row in rows) for rows in repeated)
        apart = [values for values in held if len(values) > 1]
        is_few = len(counts) <= max(len(responses) / 2, *map(len, repeated))
        # A rating may well differ when one person answers again, but hardly in the same way for several.
        is_regular = 2 * len(set(apart)) <= len(apart) or not any(map(str.isdecimal, counts))
        if "" not in counts and is_few and is_regular and 2 * len(apart) > len(repeated):
            field = "session" if has_one else "condition"
            raise Question(
                "ambiguous_condition",
                f"{reading.name} has several rows for one person, and only one would count. They differ in "
                f"{quoted(heading)}, which holds {quoted(list(counts))}.",
                read_as(f"it is the {field}", heading, field),
                read_as("only one row of each person should count", heading, ANSWERS + name),
            )
