"""A study's conditions, tasks, questionnaires and primary measures."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from fastapi import APIRouter, Response

from firststrike.errors import BadInput, Conflict, Refusal
from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.assignment import arms_of, task_sets
from firststrike.formats.readers.task_file import read_tasks, task_of
from firststrike.reports import design_doubts
from firststrike.settings import Settings
from firststrike.settings.design import TEMPLATES
from firststrike.store import studies
from firststrike.web.http import forms
from firststrike.web.http.bodies import Form
from firststrike.web.http.uploads import Upload, uploaded
from firststrike.web.pages import design_forms
from firststrike.web.pages.design_forms import Fields
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.plain_errors import plain

router = APIRouter(prefix="/studies/{study}/design")


class _Refused(NamedTuple):
    """Which part of the page a refused form is in, why, and what was typed in it."""

    part: str
    message: str
    typed: Fields


@router.get("")
def design_page(page: StudyPage) -> Response:
    """Every form below is on this page."""
    return _show(page)


def _show(page: Page, refused: _Refused | None = None, *, status: int = 200) -> Response:
    settings, choices = page.study.settings, dict(page.choices)
    with page.database.read() as connection:
        assigned = len(studies.assigned_plans(connection, page.study))
    sets = task_sets(settings.design, settings.tasks) if settings.design else []

    def shown(part: str, name: str, value: Any) -> str:
        is_typed = refused and refused.part == part and refused.typed
        return refused.typed.get(name, "") if refused and is_typed else design_forms.written(value)

    return page.respond(
        "design.html",
        tab="design",
        status=status,
        refused=refused,
        shown=shown,
        done=choices.get("done"),
        unused=choices.get("unused"),
        assigned=assigned,
        design=design_forms.design_fields(settings.design),
        arms=arms_of(settings.design) if settings.design else [],
        doubts=[*design_doubts.of_the_design(settings), *design_doubts.of_the_events(page.loaded.log)],
        sets={task.id: number for number, own in enumerate(sets, 1) for task in own} if len(sets) > 1 else {},
        task=design_forms.task_fields(
            next((own for own in settings.tasks if own.id == choices.get("edit")), None)
        ),
        templates=[(key, template.title) for key, template in TEMPLATES.items()],
        measures=Analysis(page.loaded.log).measures,
        version_of=design_forms.version_of,
    )


def _change(
    page: Page, part: str, form: Fields, changes: Callable[[Settings], dict[str, Any]], **said: str
) -> Response:
    """Applies a form to the settings as they are now. If it is refused, the page keeps what was typed."""
    try:
        page.apply(
            form,
            lambda connection, study: studies.change_settings(connection, study, changes(study.settings)),
        )
    except (BadInput, Conflict) as refusal:
        is_of_a_button = "remove" in form or "file" in form
        return _show(
            page,
            _Refused(part, plain(refusal).sentence, {} if is_of_a_button else form),
            status=refusal.status,
        )
    return page.redirect(f"design#{part}", done=part, **said)


@router.post("")
def save_conditions(page: StudyPage, form: Form) -> Response:
    """Only what was edited changes."""

    def changes(settings: Settings) -> dict[str, Any]:
        fields = design_forms.design_fields(settings.design) | forms.edited(form)
        return {"design": design_forms.design_of(fields)}

    return _change(page, "conditions", form, changes)


@router.post("/primary")
def change_the_primary_measures(page: StudyPage, form: Form) -> Response:
    """Adds one, or removes one."""

    def changes(settings: Settings) -> dict[str, Any]:
        kept = [key for key in settings.primary if key != form.get("remove")]
        return {"primary": kept if "remove" in form else [*kept, form.get("measure", "")]}

    return _change(page, "primary", form, changes)


@router.post("/tasks")
def change_a_task(page: StudyPage, form: Form) -> Response:
    """Adds, edits or removes one."""

    def changes(settings: Settings) -> dict[str, Any]:
        if "remove" in form:
            return {"tasks": [task for task in settings.tasks if task.id != form["remove"]]}
        return {
            "tasks": design_forms.with_task(settings.tasks, task_of(form), replaces=form.get("replaces", ""))
        }

    return _change(page, "tasks", form, changes)


@router.post("/task-file")
def upload_tasks(page: StudyPage, form: Upload) -> Response:
    """Adds the file's tasks. One whose id is known takes the columns that the file has."""
    try:
        with ExitStack() as stack:
            source = uploaded(form, stack)[0]
            (tasks, fields, unused), content = read_tasks(source), {"file": source.fingerprint}
    except Refusal as refusal:
        return _show(page, _Refused("tasks", plain(refusal).sentence, {}), status=refusal.status)
    return _change(
        page,
        "tasks",
        content,
        lambda settings: {"tasks": design_forms.with_tasks(settings.tasks, tasks, fields=fields)},
        unused=", ".join(unused)[:300],
    )


@router.post("/questionnaires")
def change_a_questionnaire(page: StudyPage, form: Form) -> Response:
    """Adds one from a template, edits one, or removes one."""

    def changes(settings: Settings) -> dict[str, Any]:
        if "remove" in form:
            return {"questionnaires": [own for own in settings.questionnaires if own.key != form["remove"]]}
        if "template" in form:
            return {
                "questionnaires": [*settings.questionnaires, design_forms.new_questionnaire(settings, form)]
            }
        return {"questionnaires": design_forms.edited_questionnaires(settings, form)}

    is_there = any(own.key == form.get("key") for own in page.study.settings.questionnaires)
    return _change(page, f"questionnaire-{form['key']}" if is_there else "questionnaires", form, changes)
