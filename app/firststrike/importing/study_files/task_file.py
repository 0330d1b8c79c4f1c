"""Reads a table of tasks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from firststrike.errors import BadInput, quoted
from firststrike.importing.sources.grid import HeaderFinder
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.table_file import open_sheet, take_every_row
from firststrike.importing.tables import values
from firststrike.importing.tables.headings import Vocabulary
from firststrike.importing.tables.lists import ListStyle, as_object
from firststrike.importing.tables.table import BadValue
from firststrike.model.formula_guard import unguard
from firststrike.model.settings.design import MAX_TASKS, Task
from firststrike.model.settings.study import parsed

_VOCABULARY = Vocabulary(
    id="id taskid taskname name task",
    goal="goal instruction instructions description prompt wording text task",
    oracle="oracle rightanswer rightanswers correctanswer correctintent rightintent answer gold expected intent",
    oracle_slots="oracleslots rightslots goldslots expectedslots slots",
    situation="situation scenario context screen",
    practice="practice ispractice warmup training",
)
_TICKS = ("x", "on", "✓", "practice")


class TaskFile(NamedTuple):
    """The tasks in order, the fields that the file has columns for, and the headings of its other columns."""

    tasks: list[Task]
    fields: set[str]
    unused: list[str]


def read_tasks(source: Source) -> TaskFile:
    """Raises `BadInput` at the first row that is no task."""
    table = open_sheet(source, HeaderFinder(_VOCABULARY.field_of, essential="goal"))
    headings = list(next(table.records()).headings)
    places = _VOCABULARY.places(headings)
    if missing := " or ".join(field for field in ("id", "goal") if field not in places):
        message = (
            f"{source.name} has no column headed {missing}, only {', '.join(map(quoted, headings[:8]))}."
        )
        raise BadInput("bad_rows", message)
    tasks: dict[str, Task] = {}

    def take(cells: dict[str, str]) -> None:
        task = task_of({field: unguard(cell) for field, cell in cells.items()}, blank=table.missing)
        if tasks.setdefault(task.id, task) is not task:
            raise BadInput("bad_rows", f"An earlier row has the id {quoted(task.id)} too.")
        if len(tasks) > MAX_TASKS:
            raise BadInput("bad_rows", f"A study has at most {MAX_TASKS:,} tasks.")

    take_every_row(source.name, table.records(), places, take)
    if not tasks:
        raise BadInput("bad_rows", f"{source.name} has no tasks, only a header.")
    unused = [heading for at, heading in enumerate(headings) if heading and at not in places.values()]
    return TaskFile(list(tasks.values()), set(places), unused)


def task_of(cells: Mapping[str, str], *, blank: str | None = None) -> Task:
    """From a row, or from a form that is filled in as a row would be. Raises `BadInput`."""
    given: dict[str, Any] = {
        field: text
        for field in Task.model_fields
        if (text := cells.get(field, "").strip()) not in ("", blank)
    }
    if "id" not in given or "goal" not in given:
        raise BadInput("bad_input", "A task needs both an id and a goal.")
    given["goal"] = given["goal"].replace("\r\n", "\n")
    if "oracle" in given:
        try:
            given["oracle"] = ListStyle(separator=None).items(given["oracle"])
        except BadValue as error:
            raise BadInput("bad_input", f"The right answer can't be read: {error}.") from None
    if written := given.get("oracle_slots"):
        given["oracle_slots"] = as_object(written)
        if given["oracle_slots"] is None:
            message = f'The right slots are written like {{"time": "7:00"}}, not {quoted(written)}.'
            raise BadInput("bad_input", message)
    practice = given.get("practice", "no")
    meaning = "accept" if practice.lower() in _TICKS else values.OUTCOMES.get(practice.lower())
    if meaning not in ("accept", "reject"):
        raise BadInput("bad_input", f"Practice is yes or no, not {quoted(practice)}.")
    return parsed(Task, given | {"practice": meaning == "accept"})
