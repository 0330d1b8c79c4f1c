"""What may be amiss in a study's design, or between the design and what its app sends."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import polars as pl

from firststrike.analysis.people.assignment import arms_of, task_sets
from firststrike.errors import quoted
from firststrike.log.study_log import Log
from firststrike.model.dimensions import as_text
from firststrike.model.questionnaires import AnswerRules
from firststrike.model.settings.study import Settings
from firststrike.reports.words.wording import listing, plural


class Gap(NamedTuple):
    """Something to see to before a launch, and the id of the Design page's part where that is done."""

    sentence: str
    part: str


def before_launch(settings: Settings) -> Iterator[Gap]:
    """What the participants' page would lack. A study that runs in its own app needs none of it."""
    design, counted = settings.design, [task for task in settings.tasks if not task.practice]
    if not design:
        yield Gap("There are no conditions.", "conditions")
    if not counted:
        yield Gap("There are only practice tasks." if settings.tasks else "There are no tasks.", "tasks")
    for lack, ids in (
        ("goal", [task.id for task in settings.tasks if not task.goal.strip()]),
        ("right answer", [task.id for task in counted if task.oracle is None]),
    ):
        if ids:
            yield Gap(f"There is no {lack} for {listing(map(quoted, ids), most=5)}.", "tasks")
    if design and not design.consent.strip():
        yield Gap("There is no consent text.", "consent")
    for form in settings.questionnaires:
        name, part = quoted(form.title or form.key), f"questionnaire-{form.key}"
        if unworded := sum(not item.text.strip() for item in form.items):
            yield Gap(f"{name} has {plural(unworded, 'item')} without wording.", part)
        if design and design.kind == "between" and any(item.choices == "conditions" for item in form.items):
            yield Gap(f"{name} asks which condition people preferred, but each meets only one.", part)


def of_the_design(settings: Settings) -> Iterator[str]:
    """Going by the settings alone."""
    if design := settings.design:
        arms, sizes = len(arms_of(design)), [len(tasks) for tasks in task_sets(design, settings.tasks)]
        if design.participants and design.participants % arms:
            yield f"It takes a multiple of {arms} people to spread them evenly."
        if min(sizes) != max(sizes):
            yield (
                f"With {plural(sum(sizes), 'task')}, a person does {min(sizes)} in one condition and {max(sizes)} in "
                f"another. A multiple of {len(sizes)} makes that even."
            )
    rules = AnswerRules(settings.questionnaires)
    for form in settings.questionnaires:
        for item in form.items:
            if item.expected is None or item.type:
                continue
            expected = as_text(item.expected)
            offered = item.choices or ([] if rules.point_of(form, expected) is None else [expected])
            if all(rules.read(form.key, item.key, choice).fails_check for choice in offered):
                yield (
                    f"The attention check {item.key} expects {quoted(item.expected)}, which {form.title or form.key} "
                    "doesn't offer. Everyone who is asked through the widget would fail it."
                )


def of_the_events(log: Log) -> Iterator[str]:
    """A name that the design doesn't have is likely a typo, and is better found while the study runs."""
    settings = log.settings
    interactions, responses = (frame.filter(~pl.col("excluded")) for frame in (log.interactions, log.answers))
    if settings.design:
        conditions = pl.concat([interactions["condition"], responses["condition"]])
        yield from _strangers(conditions, settings.design.conditions, "conditions")
    if settings.tasks:
        yield from _strangers(interactions["task"], [task.id for task in settings.tasks], "tasks")
    keys = [form.key for form in settings.questionnaires]
    yield from _strangers(responses["questionnaire"], keys, "questionnaires")
    for form in settings.questionnaires:
        scores = responses.filter("counts", questionnaire=form.key)["score"]
        if form.scored and (unscored := scores.null_count()):
            yield (
                f"{form.title or form.key} has no score for {unscored:,} of {plural(len(scores), 'response')}, since an "
                "item is missing or off the scale. answers.csv shows what was sent."
            )


def _strangers(names: pl.Series, known: Collection[str], noun: str) -> Iterator[str]:
    if others := sorted(set(names.unique().drop_nulls()) - set(known)):
        yield f"Events name {noun} that the Design page doesn't have: {listing(map(quoted, others), most=5)}."
