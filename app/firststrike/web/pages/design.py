"""The Design page, and its forms: conditions, primary measures, tasks and questionnaires."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import APIRouter, Response

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.people.assignment import arms_of, task_sets
from firststrike.changes.applying import Edit, edit_settings
from firststrike.errors import BadInput, Conflict, Refusal, quoted
from firststrike.importing.study_files.task_file import read_tasks, task_of
from firststrike.model.dimensions import as_text
from firststrike.model.settings.design import MAX_ITEMS, TEMPLATES, Design, Item, Questionnaire, Task
from firststrike.model.settings.study import Settings, parsed
from firststrike.reports.words import design_doubts
from firststrike.store.rows import studies
from firststrike.web.http.bodies import Form, edited, with_numbers
from firststrike.web.http.uploads import Upload, uploaded
from firststrike.web.pages.page import Page, StudyPage

router = APIRouter(prefix="/studies/{study}/design")
_Fields = Mapping[str, str]
_BLANK_SCALE = Questionnaire(key="own", low=1, high=5, score="mean", items=[Item(key="item1")])
_SCALE_FIELDS = ("title", "score", "better", "low", "high", "low_label", "high_label")


@router.get("")
def design_page(page: StudyPage) -> Response:
    """Every form below is on this page."""
    settings, choices, refused = page.study.settings, dict(page.choices), page.refused
    sets = task_sets(settings.design, settings.tasks) if settings.design else []

    def shown(part: str, name: str, value: Any) -> str:
        return refused.typed.get(name, "") if refused.part == part and refused.typed else _written(value)

    return page.respond(
        "design.html",
        tab="design",
        shown=shown,
        done=choices.get("done"),
        unused=choices.get("unused"),
        assigned=len(page.server.read(studies.assigned_plans, page.study)),
        design=_design_fields(settings.design),
        arms=arms_of(settings.design) if settings.design else [],
        doubts=[*design_doubts.of_the_design(settings), *design_doubts.of_the_events(page.analysis.log)],
        sets={task.id: n for n, tasks in enumerate(sets, 1) for task in tasks} if len(sets) > 1 else {},
        task=_task_fields(next((task for task in settings.tasks if task.id == choices.get("edit")), None)),
        templates=[(key, template.title) for key, template in TEMPLATES.items()],
        measures=Analysis(page.loaded.log).measures,
        version_of=_version_of,
    )


def _written(value: Any) -> str:
    """As a field shows it."""
    return "" if value is None else as_text(value)


def _change(page: Page, part: str, form: _Fields, edit: Edit, **said: str) -> Response:
    """Applies a form to the settings as they are now. If it is refused, the page keeps what was typed."""
    try:
        page.apply(form, edit_settings, edit)
    except (BadInput, Conflict) as refusal:
        is_of_a_button = "remove" in form or "file" in form
        return design_page(page.refusing(refusal, {} if is_of_a_button else form, part))
    return page.redirect(f"design#{part}", done=part, **said)


@router.post("")
def save_conditions(page: StudyPage, form: Form) -> Response:
    """Only what was edited changes."""

    def edit(settings: Settings) -> dict[str, Any]:
        fields = _design_fields(settings.design) | edited(form)
        given = {name: fields[name].strip() or None for name in Design.model_fields}
        given = with_numbers(given, "participants", "hold_minutes")
        conditions = [line.strip() for line in fields["conditions"].splitlines() if line.strip()]
        if len(conditions) == 1 and "," in conditions[0]:
            raise BadInput("bad_form", "Put each condition on a line of its own.")
        return {"design": parsed(Design, given | {"conditions": conditions})}

    return _change(page, "conditions", form, edit)


def _design_fields(design: Design | None) -> dict[str, str]:
    if design is None:
        defaults = {"kind": "within", "hold_minutes": _written(Design.model_fields["hold_minutes"].default)}
        return dict.fromkeys(Design.model_fields, "") | defaults
    return {name: "\n".join(value) if name == "conditions" else _written(value) for name, value in design}


@router.post("/primary")
def change_the_primary_measures(page: StudyPage, form: Form) -> Response:
    """Adds one, or removes one."""

    def edit(settings: Settings) -> dict[str, Any]:
        kept = [key for key in settings.primary if key != form.get("remove")]
        return {"primary": kept if "remove" in form else [*kept, form.get("measure", "")]}

    return _change(page, "primary", form, edit)


@router.post("/tasks")
def change_a_task(page: StudyPage, form: Form) -> Response:
    """Adds, edits or removes one."""

    def edit(settings: Settings) -> dict[str, Any]:
        if "remove" in form:
            return {"tasks": [task for task in settings.tasks if task.id != form["remove"]]}
        return {"tasks": _with_task(settings.tasks, task_of(form), replaces=form.get("replaces", ""))}

    return _change(page, "tasks", form, edit)


@router.post("/task-file")
def upload_tasks(page: StudyPage, form: Upload) -> Response:
    """Adds the file's tasks. One whose id is known takes the columns that the file has."""
    try:
        with uploaded(form) as (source, *_):
            (tasks, fields, unused), content = read_tasks(source), {"file": source.fingerprint}
    except Refusal as refusal:
        return design_page(page.refusing(refusal, part="tasks"))

    def edit(settings: Settings) -> dict[str, Any]:
        return {"tasks": _with_tasks(settings.tasks, tasks, fields=fields)}

    return _change(page, "tasks", content, edit, unused=", ".join(unused)[:300])


def _task_fields(task: Task | None) -> dict[str, str]:
    """Those of the form for one task, which `task_file.task_of` reads back."""
    if task is None:
        return dict.fromkeys(Task.model_fields, "")
    is_plain = task.oracle and all(name.replace("-", "_").isidentifier() for name in task.oracle)
    return {
        "id": task.id,
        "goal": task.goal,
        "oracle": "|".join(task.oracle or ()) if is_plain else _as_json(task.oracle),
        "oracle_slots": _as_json(task.oracle_slots),
        "situation": task.situation or "",
        "practice": "yes" if task.practice else "",
    }


def _as_json(value: Any) -> str:
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _with_task(tasks: Sequence[Task], new: Task, *, replaces: str) -> list[Task]:
    """In the place of the one that was edited, or else last."""
    ids = [task.id for task in tasks]
    if new.id != replaces and new.id in ids and new not in tasks:
        raise BadInput(
            "bad_form", f"There is already a task {quoted(new.id)}. Edit it, or choose another id."
        )
    if replaces in ids and new.id not in ids:
        return [new if task.id == replaces else task for task in tasks]
    return _with_tasks(tasks, [new], fields=set(Task.model_fields))


def _with_tasks(tasks: Sequence[Task], new: Sequence[Task], *, fields: set[str]) -> list[Task]:
    """A known id keeps its place, and all but these of its fields. Raises `BadInput`."""
    merged = {task.id: task for task in tasks}
    for task in new:
        old = merged.get(task.id, task)
        merged[task.id] = parsed(Task, old.model_dump() | task.model_dump(include=fields))
    return list(merged.values())


@router.post("/questionnaires")
def change_a_questionnaire(page: StudyPage, form: Form) -> Response:
    """Adds one from a template, edits one, or removes one."""

    def edit(settings: Settings) -> dict[str, Any]:
        known = settings.questionnaires
        if "remove" in form:
            return {"questionnaires": [kept for kept in known if kept.key != form["remove"]]}
        if "template" in form:
            return {"questionnaires": [*known, _new_questionnaire(known, form)]}
        return {"questionnaires": _edited_questionnaires(known, form)}

    is_there = any(known.key == form.get("key") for known in page.study.settings.questionnaires)
    return _change(page, f"questionnaire-{form['key']}" if is_there else "questionnaires", form, edit)


def _version_of(questionnaire: Questionnaire) -> str:
    """By this an old tab is known."""
    return hashlib.sha256(questionnaire.model_dump_json().encode()).hexdigest()[:16]


def _new_questionnaire(known: Sequence[Questionnaire], fields: _Fields) -> Questionnaire:
    """From a template. Raises `BadInput`."""
    template, key = TEMPLATES.get(fields.get("template", ""), _BLANK_SCALE), fields.get("new_key", "").strip()
    if template is _BLANK_SCALE and not key:
        raise BadInput("bad_form", "Give your scale a key, such as trust.")
    new = parsed(Questionnaire, template.model_dump() | {"key": key or template.key})
    if any(other.key.lower() == new.key.lower() for other in known):
        raise BadInput(
            "bad_form", f"There is already a questionnaire {quoted(new.key)}. Give this one another key."
        )
    return new


def _edited_questionnaires(known: Sequence[Questionnaire], fields: _Fields) -> list[Questionnaire]:
    """All of them, with the one that the form is of as it was edited. Raises `BadInput` or `Conflict`."""
    old = next((other for other in known if other.key == fields.get("key")), None)
    if old is None:
        raise Conflict("old_form", "That questionnaire has been removed since this page was opened.")
    scale = {name: fields.get(name, "").strip() for name in _SCALE_FIELDS}
    items = [item for number in range(1, MAX_ITEMS + 4) if (item := _item(fields, number))]
    if not items:
        raise BadInput("bad_form", "A questionnaire needs at least one item.")
    new = parsed(Questionnaire, {"key": old.key, "items": items, **with_numbers(scale, "low", "high")})
    if new != old and _version_of(old) != fields.get("version"):
        message = "This questionnaire has changed since the page was opened. Save again to replace it with what is below."
        raise Conflict("old_form", message)
    return [new if other is old else other for other in known]


def _item(fields: _Fields, number: int) -> dict[str, Any] | None:
    key, text, expected = (fields.get(f"{name}-{number}", "").strip() for name in ("key", "text", "expected"))
    if not (key or text):
        return None
    if not key:
        raise BadInput("bad_form", f"Item {number} needs a key, such as q{number}.")
    return {
        "key": key,
        "text": text,
        "reversed": f"reversed-{number}" in fields,
        "expected": int(expected)
        if expected.isascii() and expected.isdecimal() and len(expected) < 9
        else expected or None,
    }
