"""Turns people's labels into one oracle."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

Ids = tuple[str, ...]


class Label(NamedTuple):
    """`oracle` is sorted and distinct, so that equal sets are equal."""

    interaction: str
    labeler: str
    oracle: Ids
    status: str
    role: str
    time: str


def standing(labels: Iterable[Label]) -> dict[str, list[Label]]:
    """By interaction, each person's latest label, oldest first. `labels` is in order of arrival."""
    latest: dict[str, dict[str, Label]] = {}
    for label in sorted(labels, key=lambda label: label.time):
        own = latest.setdefault(label.interaction, {})
        own.pop(label.labeler, None)
        if label.status != "withdrawn":
            own[label.labeler] = label
    return {interaction: list(own.values()) for interaction, own in latest.items() if own}


def verdicts(current: Mapping[str, list[Label]]) -> dict[str, Ids | None]:
    """The oracle of each interaction that someone judged; None where it is disputed."""
    found: dict[str, Ids | None] = {}
    for interaction, labels in current.items():
        judged = [label for label in labels if label.status == "labeled"]
        if rulings := [label for label in judged if label.role == "adjudicator"]:
            found[interaction] = rulings[-1].oracle
        elif judged:
            ((chosen, votes),) = Counter(label.oracle for label in judged).most_common(1)
            found[interaction] = chosen if 2 * votes > len(judged) else None
    return found


def apply_verdicts(interactions: pl.DataFrame, found: Mapping[str, Ids | None]) -> pl.DataFrame:
    """`oracle` becomes the labels oracle, and the event's own field moves to `own_oracle`."""
    frame = interactions.with_columns(own_oracle="oracle", disputed=False)
    if not found:
        return frame
    lists = pl.Series(
        [None if ids is None else list(ids) for ids in found.values()], dtype=pl.List(pl.String)
    )
    given = pl.DataFrame({"id": list(found), "verdict": lists.cast(frame.schema["oracle"]), "seen": True})
    placed = frame.select("id").join(given, on="id", how="left", maintain_order="left")
    seen = placed["seen"].is_not_null()
    return frame.with_columns(
        oracle=pl.when(seen).then(placed["verdict"]).otherwise("oracle"),
        disputed=seen & placed["verdict"].is_null(),
    )
