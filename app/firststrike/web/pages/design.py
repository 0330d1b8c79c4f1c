"""The Design page, and its forms: conditions, primary measures, tasks and questionnaires."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Response

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.people.assignment import arms_of, task_sets
from firststrike.changes.applying import Edit, edit_settings
from firststrike.errors import BadInput, Conflict, Refusal, quoted
from firststrike.importing.study_files.task_file import read_tasks, task_of
from firststrike.model.settings.design import TEMPLATES, Design, Task
from firststrike.model.settings.study import Settings, parsed
from firststrike.reports.words import design_doubts
from firststrike.store.rows import studies
from firststrike.web.http.bodies import Form, Upload, edited, uploaded, with_numbers
from firststrike.web.http.origins import as_reached, is_loopback
from firststrike.web.pages import questionnaire_form
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.pages.questionnaire_form import lines, typed, written

router = APIRouter(prefix="/studies/{study}/design")
_Fields = Mapping[str, str]


@router.get("")
def design_page(page: StudyPage) -> Response:
    """Every form below is on this page."""
    settings, choices, refused = page.study.settings, dict(page.choices), page.refused
    sets = task_sets(settings.design, settings.tasks) if settings.design else []

    def shown(part: str, name: str, value: Any) -> str:
        return refused.typed.get(name, "") if refused.part == part and refused.typed else written(value)

    return page.respond(
        "design.html",
        tab="design",
        shown=shown,
        assigned=len(page.server.read(studies.assigned_plans, page.study)),
        launch=_launch(page),
        design={name: written(value) for name, value in _design_or_defaults(settings).items()},
        arms=arms_of(settings.design) if settings.design else [],
        doubts=[*design_doubts.of_the_design(settings), *design_doubts.of_the_events(page.analysis.log)],
        sets={task.id: n for n, tasks in enumerate(sets, 1) for task in tasks} if len(sets) > 1 else {},
        task=_task_fields(next((task for task in settings.tasks if task.id == choices.get("edit")), None)),
        templates=[(key, template.title) for key, template in TEMPLATES.items()],
        measures=Analysis(page.loaded.log).measures,
        version_of=questionnaire_form.version_of,
        row_of=questionnaire_form.row_of,
    )


def _launch(page: Page) -> dict[str, Any] | None:
    """The link for participants, and what to see to before it is shared. None if no parser is served."""
    study, address = page.study, as_reached(page.request)
    if not (served := page.server.parsers.of(study)):
        return None
    conditions = study.settings.design.conditions if study.settings.design else []
    options = (f"--parser {shlex.quote(f'{name}=parsers.py:function')}" for name in conditions)
    link = f"{address}/take/{study.slug}?key={study.ingest_key}"
    return {
        "link": link if page.server.parsers.can_host(study) else None,
        "is_loopback": is_loopback(urlsplit(address).hostname or ""),
        "unserved": [name for name in conditions if name not in served],
        "command": f"firststrike serve {' '.join(options)}",
        "gaps": list(design_doubts.before_launch(study.settings)),
    }


def _change(page: Page, part: str, form: _Fields, edit: Edit, notice: str = "Saved.") -> Response:
    """Applies a form to the settings as they are now. If it is refused, the page keeps what was typed."""
    try:
        page.apply(form, edit_settings, edit)
    except (BadInput, Conflict) as refusal:
        is_of_a_button = "remove" in form or "file" in form
        return design_page(page.refusing(refusal, {} if is_of_a_button else form, part))
    return page.redirect(f"design#{part}", "Removed." if "remove" in form else notice)


@router.post("")
def save_the_design(page: StudyPage, form: Form) -> Response:
    """Takes the form for the conditions, or that for consent and instructions. Only what was edited changes."""

    def edit(settings: Settings) -> dict[str, Any]:
        fields = {
            name: typed(text) or None for name, text in edited(form).items() if name in Design.model_fields
        }
        given = with_numbers(fields, "participants", "hold_minutes")
        if "conditions" in given:
            given["conditions"] = conditions = lines(form["conditions"])
            if len(conditions) == 1 and "," in conditions[0]:
                raise BadInput("bad_form", "Put each condition on a line of its own.")
        return {"design": parsed(Design, _design_or_defaults(settings) | given)}

    return _change(page, "consent" if "consent" in form else "conditions", form, edit)


def _design_or_defaults(settings: Settings) -> dict[str, Any]:
    return dict(settings.design or Design.model_construct(kind="within", conditions=[]))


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
        return design_page(page.refusing(refusal))

    def edit(settings: Settings) -> dict[str, Any]:
        return {"tasks": _with_tasks(settings.tasks, tasks, fields=fields)}

    left_out = f" These columns were not used: {', '.join(unused)[:200]}." if unused else ""
    return _change(page, "tasks", content, edit, f"Saved.{left_out}")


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
    """A new id goes last, and the task that was being edited stays."""
    if new.id != replaces and new.id in (task.id for task in tasks) and new not in tasks:
        raise BadInput(
            "bad_form", f"There is already a task {quoted(new.id)}. Edit it, or choose another id."
        )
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
    scored = page.loaded.log.answers.filter(questionnaire=form.get("key", ""), excluded=False)[
        "score"
    ].count()

    def edit(settings: Settings) -> dict[str, Any]:
        known = settings.questionnaires
        if "remove" in form:
            return {"questionnaires": [kept for kept in known if kept.key != form["remove"]]}
        if "template" in form:
            return {"questionnaires": [*known, questionnaire_form.from_template(known, form)]}
        return {"questionnaires": questionnaire_form.with_edits(known, form, scored=scored)}

    is_there = any(known.key == form.get("key") for known in page.study.settings.questionnaires)
    return _change(page, f"questionnaire-{form['key']}" if is_there else "questionnaires", form, edit)
