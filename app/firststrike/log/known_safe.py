"""Which names and answers stay readable in the anonymous form: those that the owner declared, or that many share."""

from collections.abc import Iterator

import polars as pl
from polars import col

from firststrike.log.derived.answers import by_dimension
from firststrike.log.derived.slot_columns import without_json, without_values
from firststrike.log.schema import FRAMES
from firststrike.log.study_log import Log
from firststrike.model.slots import BETWEEN_PAIRS, pairs_of
from firststrike.trees.masking import SCORED_BY

FEWEST_WHO_SHARE = 5
_NAMES = ("candidates", "accepted", "oracle", "logged_oracle", "task", "situation")
_BRACKETS = ("tree_found", "tree_missing", "tree_extra")
_SLOTS = (*(column.name for column in FRAMES), "logged_slots")
_IS_SHARED = col("who").drop_nulls().n_unique() >= FEWEST_WHO_SHARE


def safe_names(log: Log) -> set[str]:
    """Ids, tasks, situations, slots, brackets, questionnaires and items. With no people, different texts count."""
    who = "participant" if log.interactions["participant"].count() else "text"
    events = log.interactions.with_columns(who=who)
    names = pl.concat([*(_uses(events, name) for name in (*_NAMES, *_BRACKETS)), _slot_uses(events)])
    items = pl.concat(_uses(_items(log), name) for name in ("questionnaire", "item"))
    shared = pl.concat(uses.group_by("name").agg(_IS_SHARED) for uses in (names, items)).filter("who")
    return {*shared["name"], *_declared(log)}


def safe_answers(log: Log) -> set[tuple[str, str]]:
    """Each as its dimension and its value. Free text is never among them, nor a rare number such as an age."""
    items = [item for form in log.settings.questionnaires for item in form.items]
    declared = [item.key for item in items if item.expected is not None or isinstance(item.choices, list)]
    is_declared = col("points").is_not_null() | col("item").is_in(declared)
    is_a_preference = col("item").is_in([item.key for item in items if item.choices == "conditions"])
    conditions = log.interactions["condition"].unique().drop_nulls().to_list()
    conditions += log.settings.design.conditions if log.settings.design else []
    names_a_condition = col("value").str.to_lowercase().is_in([name.lower() for name in conditions])
    says_little = col("value").str.contains(r"^(true|false|\d)$")
    is_safe = ~col("is_free_text") & (is_declared | says_little | _IS_SHARED.over("item", "value"))
    is_safe |= is_a_preference & names_a_condition
    answers = by_dimension(_items(log).with_columns(is_safe=is_safe.any().over("item", "value")))
    return set(answers.filter("is_safe").select("dimension", "value").iter_rows())


def _declared(log: Log) -> Iterator[str]:
    yield from (*SCORED_BY, *log.annotations.descriptions, *log.settings.situations)
    for task in log.settings.tasks:
        yield from (task.id, task.situation or "", *(task.oracle or ()))
        yield from (key for name, _ in pairs_of(task.oracle_slots or {}) for key in name.split("."))
    for tool, defaults in log.settings.defaults.items():
        yield from (tool, *defaults)
    for form in log.settings.questionnaires:
        yield from (form.key, *(item.key for item in form.items))


def _items(log: Log) -> pl.DataFrame:
    return log.items.join(log.answers.select("seq", who="participant"), on="seq")


def _uses(events: pl.DataFrame, column: str) -> pl.DataFrame:
    """Who used which name, once each."""
    uses = events.select("who", name=column).drop_nulls()
    if isinstance(uses["name"].dtype, pl.List):
        uses = uses.explode("name", empty_as_null=False)
    return uses.drop_nulls().unique().with_columns(col("name").cast(pl.String))


def _slot_uses(events: pl.DataFrame) -> pl.DataFrame:
    frames = pl.concat(_uses(events, name) for name in _SLOTS)
    keys = without_values(without_json(col("name"))).str.extract_all(f"[^.{BETWEEN_PAIRS}]+").alias("name")
    return _uses(frames.with_columns(keys), "name")
