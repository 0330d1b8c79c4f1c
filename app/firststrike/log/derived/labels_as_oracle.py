"""Turns people's labels into one oracle, by the rule in docs/improving.md."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from firststrike.model.annotations import Label
from firststrike.model.slots import SlotMatch, frame_compared_as, frame_of, slots_of, without_order

Ids = tuple[str, ...]
_GROWTH_OF_A_WAVE = 1.1
# Undoes `apply_labels`.
BEFORE_LABELS = {
    "oracle": pl.coalesce("logged_oracle", "task_oracle"),
    "oracle_slots": pl.col("slots_before_labels"),
}
_VERDICTS = pl.Schema({"id": pl.String(), "verdict": pl.List(pl.String), "slot_votes": pl.List(pl.String)})


@dataclass(frozen=True, eq=False)
class Labels:
    """A study's labels, and what follows from them. Adding some redoes only the interactions that they name.

    Attributes:
        every: In order of arrival.
        history: The same, by interaction.
        standing: By interaction, each person's latest label and latest ruling, oldest first.
        labelers: Their names, in order of first label.
        verdicts: The oracle of each interaction that someone judged; null where it is disputed. Beside it
            are the frames that its supporters gave.
        sampled: The interactions that a standing label says were drawn at random, each with its `drawn_from`.
        last_number: The store's number for the last of them.
    """

    every: Sequence[Label] = ()
    history: Mapping[str, Sequence[Label]] = field(default_factory=dict)
    standing: Mapping[str, Sequence[Label]] = field(default_factory=dict)
    labelers: Sequence[str] = ()
    verdicts: pl.DataFrame = field(default_factory=_VERDICTS.to_frame)
    sampled: Mapping[str, int | None] = field(default_factory=dict)
    last_number: int = 0

    def extended(self, new: Sequence[Label], *, last_number: int = 0) -> "Labels":
        """These, and then the new ones."""
        if not new:
            return self
        touched = {label.interaction: list(self.history.get(label.interaction, ())) for label in new}
        for label in new:
            touched[label.interaction].append(label)
        current = {interaction: _standing(given) for interaction, given in touched.items()}
        judged = [
            (interaction, _verdict(labels), _slot_votes(labels))
            for interaction, labels in current.items()
            if _judging(labels)
        ]
        untouched = self.verdicts.filter(~pl.col("id").is_in(list(touched)))
        drawn = {name: size for name, size in self.sampled.items() if name not in touched}
        drawn |= {
            name: each.drawn_from for name, labels in current.items() for each in labels if each.sampled
        }
        return Labels(
            every=[*self.every, *new],
            history={**self.history, **touched},
            standing={**self.standing, **current},
            labelers=list(dict.fromkeys([*self.labelers, *(label.labeler for label in new)])),
            verdicts=pl.concat([untouched, pl.DataFrame(judged, _VERDICTS, orient="row")], rechunk=True),
            sampled=drawn,
            last_number=last_number,
        )

    def of(self, interaction: str, labeler: str, role: str) -> Label | None:
        """What one person now says of an interaction, in one role."""
        standing = self.standing.get(interaction, ())
        return next((label for label in standing if (label.labeler, label.role) == (labeler, role)), None)


def name_in_use(typed: str, names: Sequence[str]) -> str:
    """The name that this person already labels under, whatever the case and spacing in which it was typed."""
    if typed in names:
        return typed
    tidy = _tidied(typed)
    return next((name for name in names if _tidied(name).casefold() == tidy.casefold()), tidy)


def _tidied(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def _standing(given: Iterable[Label]) -> list[Label]:
    latest: dict[tuple[str, str], Label] = {}
    for label in sorted(given, key=lambda label: label.time):
        latest.pop((label.labeler, label.role), None)
        if label.status != "withdrawn":
            latest[label.labeler, label.role] = label
    return list(latest.values())


def _judging(labels: Iterable[Label]) -> list[Label]:
    return [label for label in labels if label.status == "labeled"]


def ruling_among(labels: Iterable[Label]) -> Label | None:
    """The one that decides, among an interaction's standing labels."""
    rulings = [label for label in _judging(labels) if label.role == "adjudicator"]
    return rulings[-1] if rulings else None


def _verdict(labels: Sequence[Label]) -> list[str] | None:
    if ruling := ruling_among(labels):
        return list(ruling.oracle)
    votes = Counter(label.oracle for label in _judging(labels))
    chosen, count = votes.most_common(1)[0]
    return list(chosen) if 2 * count > votes.total() else None


def _slot_votes(labels: Sequence[Label]) -> list[str | None] | None:
    if all(label.oracle_slots is None for label in labels):
        return None
    if (ruling := ruling_among(labels)) and ruling.oracle_slots is not None:
        return [frame_of(ruling.oracle_slots, ruling.oracle)]
    verdict = _verdict(labels)
    agreeing = (label for label in _judging(labels) if list(label.oracle) == verdict)
    votes = [
        frame_of(label.oracle_slots, label.oracle) for label in agreeing if label.oracle_slots is not None
    ]
    return votes or None


def _majority(votes: list[str] | None, match: SlotMatch) -> str | None:
    if not votes:
        return None
    frames = [frame_compared_as(frame, match) for frame in votes]
    answers = [without_order(slots_of(frame)) for frame in frames]
    chosen = max(answers, key=answers.count)
    return frames[answers.index(chosen)] if 2 * answers.count(chosen) > len(answers) else None


def _wave(labels: Labels, inputs: int) -> pl.Expr:
    """How many draws were made before an input arrived. Those between which the log hardly grew count as one."""
    sizes = [inputs]
    for size in sorted(set(filter(None, labels.sampled.values())), reverse=True):
        if size * _GROWTH_OF_A_WAVE < sizes[-1]:
            sizes.append(size)
    if len(sizes) == 1:
        return pl.lit(0, pl.UInt32)
    return pl.lit(pl.Series(sizes[::-1], dtype=pl.UInt32)).search_sorted(pl.col("seq").rank("ordinal"))


def apply_labels(frame: pl.DataFrame, labels: Labels, slot_match: SlotMatch) -> pl.DataFrame:
    """`oracle` and `oracle_slots` become those that labelers chose, where any did."""
    is_sampled = pl.col("id").is_in(list(labels.sampled)) if labels.sampled else False
    frame = frame.with_columns(
        slots_before_labels="oracle_slots", is_sampled=is_sampled, wave=_wave(labels, len(frame))
    )
    if labels.verdicts.is_empty():
        return frame.with_columns(is_labeled=False, disputed=False, slots_disputed=False)
    slots = [_majority(votes, slot_match) for votes in labels.verdicts["slot_votes"].to_list()]
    given = labels.verdicts.select(
        "id",
        pl.col("verdict").cast(frame.schema["oracle"]),
        slots=pl.Series(slots, dtype=pl.String).cast(frame.schema["oracle_slots"]),
        has_slots=pl.col("slot_votes").is_not_null(),
        is_judged=True,
    )
    placed = frame.select("id").join(given, on="id", how="left", maintain_order="left")
    is_judged = placed["is_judged"].is_not_null()
    oracle_slots = pl.col("oracle_slots")
    if frame["oracle_slots"].count() or given["has_slots"].any():
        # The logged slots belong to the logged ids, so they go if labelers choose others.
        other_ids = pl.lit(placed["verdict"]).list.set_difference("oracle").list.len() > 0
        is_overruled = is_judged & (other_ids | (placed["verdict"].list.len().fill_null(0) == 0))
        oracle_slots = (
            pl.when(placed["has_slots"] | is_overruled).then(placed["slots"]).otherwise(oracle_slots)
        )
    return frame.with_columns(
        oracle_slots=oracle_slots,
        oracle=pl.when(is_judged).then(placed["verdict"]).otherwise("oracle"),
        is_labeled=placed["verdict"].is_not_null(),
        disputed=is_judged & placed["verdict"].is_null(),
        slots_disputed=placed["has_slots"].fill_null(False) & placed["slots"].is_null(),
    )
