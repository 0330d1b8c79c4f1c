"""What may be amiss in a study's design, or between the design and what its app sends."""

from collections.abc import Collection, Iterator

import polars as pl

from firststrike.analysis.people.assignment import arms_of, task_sets
from firststrike.errors import quoted
from firststrike.log.study_log import Log
from firststrike.model.dimensions import as_text
from firststrike.model.questionnaires import AnswerRules
from firststrike.model.settings.study import Settings
from firststrike.reports.words.wording import listing, plural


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
