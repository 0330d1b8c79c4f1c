"""Makes a row for each response from jsPsych's data, which has a row for each trial."""

import re
from dataclasses import replace
from typing import Any

from firststrike.importing.advice import Remark
from firststrike.importing.tables.lists import as_object
from firststrike.importing.tables.table import Record, Table, as_text
from firststrike.model.questionnaires import AnswerRules, agreement_step

_OWN = re.compile(
    "rt|stimulus|responses?|trial_(type|index)|plugin_version|time_elapsed|internal_node_id|question_order"
)
_OTHER = "other trials"
Cells = dict[str, Any]


def as_responses(table: Table, rules: AnswerRules, key: str) -> Table:
    """Any other table stays as it is."""
    first = next((record.headings for record in table.records() if record.kind == "data"), ())
    if not {"trial_type", "time_elapsed"} <= set(first) and not {"trial_type", "response"} <= set(first):
        return table
    form, records = rules.questionnaire(key), list(table.records())
    low = form.scale.low if form and form.scale else 1
    trials = {
        at: _trial(each, low) for at, each in enumerate(records) if each.kind == "data" and not each.fault
    }

    def fits(answers: Cells) -> bool:
        if "Q1" in answers:
            is_rated = any(answer.isdecimal() or agreement_step(answer) for answer in answers.values())
            return is_rated and form is not None and len(answers) == len(form.items)
        return any(rules.item_of(key, name) for name in answers)

    asked = [at for at, (_, answers) in trials.items() if answers]
    responses: dict[int, Cells] = {}
    latest: Cells = {}
    for at in [at for at in asked if fits(trials[at][1])] or asked:
        about, answers = trials[at]
        # One questionnaire may take several pages.
        if latest and about.items() <= latest.items() and latest.keys().isdisjoint(answers):
            latest |= answers
        else:
            # It tells apart two people who have no names and gave the same answers.
            elapsed = dict(zip(records[at].headings, records[at].cells, strict=False)).get("time_elapsed")
            latest = responses[at] = about | answers | {"time_elapsed": elapsed}
    headings = tuple(dict.fromkeys(name for cells in responses.values() for name in cells))
    for at in trials:
        cells = [responses[at].get(name) for name in headings] if at in responses else None
        records[at] = Record(records[at].place, headings, cells or (), "data" if cells else _OTHER)
    said = Remark(
        f"jsPsych counts questions and Likert labels from 0. Its Q0 is read as Q1, and its 0 as {low:g}."
    )
    return replace(table, records=lambda: iter(records), remarks=[*table.remarks, said])


def _trial(record: Record, low: float) -> tuple[Cells, Cells]:
    """What the experimenter added to it, and its answers."""
    cells = dict(zip(record.headings, record.cells, strict=False))
    about = {name: cell for name, cell in cells.items() if not _OWN.fullmatch(name)}
    kind, given = as_text(cells.get("trial_type")), as_object(cells.get("response") or cells.get("responses"))
    answers: Cells = {}
    for name, answer in (given or {}).items() if kind.startswith("survey") else ():
        is_a_label = kind == "survey-likert" and as_text(answer).isdecimal()
        counted = (
            f"Q{int(name[1:]) + 1}" if "Q0" in (given or ()) and re.fullmatch(r"Q\d{1,3}", name) else name
        )
        answers[counted] = as_text(float(answer) + low if is_a_label else answer)
    return about, answers
