"""The queue of inputs to label."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain, islice
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.improve.labeling import disagreements
from firststrike.analysis.measures.evidence import LABELS_ADVISED
from firststrike.errors import quoted
from firststrike.log.study_log import Log
from firststrike.model.annotations import Label
from firststrike.model.slots import Slots, in_form

_MATCHES_SHOWN = 30
_EARLIER_SHOWN = 5
_UNLESS_NONE = Field(exclude_if=lambda value: value is None)


class Queue(BaseModel):
    """One labeler's queue. Everyone with the same seed gets the same order, so that labelers overlap."""

    labeler: str = Field("", max_length=200)
    scope: Literal["all", "unlabeled", "disagreed"] = "all"
    order: Literal["random", "time"] = "random"
    seed: int = Field(1, ge=0, lt=2**32)
    size: int = Field(LABELS_ADVISED, ge=1, le=10**9)
    reveal: bool = Field(False, description="Show the parser's order, what was accepted, and others' labels.")
    seq: int | None = Field(None, ge=0, lt=2**63, description="Show this input in place of the next.")

    @property
    def role(self) -> str:
        """What its answers count as."""
        return "adjudicator" if self.scope == "disagreed" else "labeler"

    def is_own(self, label: Label) -> bool:
        """Whether this person gave the label, in this role."""
        return label.labeler == self.labeler and label.role == self.role


@dataclass(frozen=True)
class Option:
    """A representation that a labeler may pick."""

    id: str
    description: str
    # The slots that the parser gave it, for the labeler to correct.
    slots: Annotated[Slots | None, _UNLESS_NONE] = None


@dataclass(frozen=True)
class OtherLabel:
    """What someone else said of an input."""

    labeler: str
    status: str
    oracle: tuple[str, ...]
    slots: Slots | None


@dataclass(frozen=True, kw_only=True)
class QueuedInput:
    """One input to label. `accepted` and `others` are there only if the queue reveals them."""

    seq: int
    id: str
    text: str
    situation: str | None
    earlier: list[str]
    options: list[Option]
    has_slots: bool
    # The right slots that were logged, under each logged id. Picking one of those and saving keeps them.
    logged_slots: dict[str, Slots]
    # Whether its label will be one of a random sample of the whole study.
    sampled: bool
    accepted: Annotated[str | None, _UNLESS_NONE]
    others: Annotated[list[OtherLabel] | None, _UNLESS_NONE]


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far a queue has come, and the input to show; None when it is done.

    `last` is the input that was labeled last, and so the one that undoing goes back to.
    """

    done: int
    total: int
    item: QueuedInput | None
    last: dict[str, Any] | None


def progress(analysis: Analysis, queue: Queue) -> Progress:
    """The state of one labeler's queue."""
    rows, is_a_sample = analysis.sample.interactions, _is_a_sample(analysis, queue)
    # An input that was labeled by hand is asked for again when it is drawn, since a sample must skip none.
    theirs = filter(queue.is_own, chain(*analysis.log.annotations.labels.standing.values()))
    done = {label.interaction: label.time for label in theirs if label.sampled or not is_a_sample}
    rows = rows.select("seq", "id", "oracle", done=pl.col("id").is_in(list(done)))
    if queue.scope == "unlabeled":
        rows = rows.filter(pl.col("oracle").is_null() | pl.col("done"))
    elif queue.scope == "disagreed":
        rows = rows.filter(pl.col("id").is_in(disagreements(analysis)) | pl.col("done"))
    rows = drawn(rows, size=queue.size, seed=queue.seed) if queue.order == "random" else rows.head(queue.size)
    following = next(iter(rows.filter(~pl.col("done"))["seq"]), None)
    seq = following if queue.seq is None else queue.seq
    item = None if seq is None else _item(analysis.log, queue, seq, sampled=is_a_sample and seq == following)
    finished = rows.filter("done").select("id", "seq").to_dicts()
    last = max(finished, key=lambda row: done[row["id"]], default=None)
    return Progress(done=len(finished), total=len(rows), item=item, last=last)


def _is_a_sample(analysis: Analysis, queue: Queue) -> bool:
    """Passing over inputs that have an answer is no filter, so long as only earlier draws gave them one."""
    if queue.order != "random" or queue.scope == "disagreed" or analysis.query.filter_pairs():
        return False
    has_another_answer = pl.col("oracle").is_not_null() & ~pl.col("is_sampled")
    return queue.scope == "all" or not analysis.sample.interactions.select(has_another_answer.any()).item()


def drawn(rows: pl.DataFrame, *, size: int, seed: int) -> pl.DataFrame:
    """Some rows at random. They come in a random order, so that stopping early still leaves a sample."""
    keys = _scrambled(rows["seq"].to_numpy().astype(np.uint64) + np.uint64(seed << 32))
    return rows.with_columns(key=keys).bottom_k(size, by="key").sort("key")


def _item(log: Log, queue: Queue, seq: int, *, sampled: bool) -> QueuedInput | None:
    places = (log.interactions["seq"] == seq).arg_true()
    event = log.events([seq]).get(seq)
    if event is None or places.is_empty():
        return None
    row = log.interactions.row(places[0], named=True)
    attempts = log.interactions.select("first_row", "attempt", "text").filter(first_row=row["first_row"])
    labels = log.annotations.labels.standing.get(row["id"], ())
    offered = {candidate["id"]: candidate.get("label", "") for candidate in event.get("candidates", ())}
    slots = {
        candidate["id"]: in_form(candidate["slots"])
        for candidate in reversed(event.get("candidates", ()))
        if "slots" in candidate
    }
    others = [
        OtherLabel(label.labeler, label.status, label.oracle, in_form(label.oracle_slots))
        for label in labels
        if not queue.is_own(label)
    ]
    shown = sorted(offered)
    if queue.reveal:
        chosen_by_anyone = {name for label in labels for name in label.oracle}
        shown = [*offered, *sorted(chosen_by_anyone - set(offered))]
    return QueuedInput(
        seq=seq,
        id=row["id"],
        text=row["text"],
        situation=row["situation"],
        earlier=attempts.filter(pl.col("attempt") < row["attempt"])["text"].tail(_EARLIER_SHOWN).to_list(),
        options=[
            Option(name, log.annotations.descriptions.get(name) or offered.get(name, ""), slots.get(name))
            for name in shown
        ],
        has_slots=log.has_any("candidate_slots") or log.has_any("oracle_slots"),
        logged_slots=dict.fromkeys(
            event.get("oracle", ()) if "oracle_slots" in event else (),
            in_form(event.get("oracle_slots", {})),
        ),
        sampled=sampled,
        accepted=row["accepted"] if queue.reveal else None,
        others=others if queue.reveal else None,
    )


def _scrambled(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finalizer: an input keeps its place in the sample as more arrive, in every version."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def search_repertoire(log: Log, words: str) -> list[Option]:
    """Those with every word in their id or description, among the uploaded representations and every id seen."""
    known = dict.fromkeys(log.representations, "") | dict(log.annotations.descriptions)
    wanted = words.casefold().split()
    matches = (
        Option(name, description)
        for name, description in sorted(known.items())
        if all(word in f"{name} {description}".casefold() for word in wanted)
    )
    return list(islice(matches, _MATCHES_SHOWN))


def unused_ids_warning(log: Log, ids: Collection[str]) -> str | None:
    """A repertoire that shares no id with the log was probably read from the wrong column, or the wrong file."""
    if not log.representations or any(name in ids for name in log.representations):
        return None
    return f"None of these {len(ids):,} ids is in the log, whose ids are like {quoted(min(log.representations))}."
