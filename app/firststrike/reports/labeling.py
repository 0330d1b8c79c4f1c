"""The queue of inputs to label, and how far labeling has come."""

from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from firststrike.evaluation.agreement import agreement, independent_choices
from firststrike.reports.view import View
from firststrike.store import annotations

_MATCHES_SHOWN, _EARLIER_SHOWN = 30, 5


class Queue(BaseModel):
    """Everyone with the same seed gets the same order, so that labelers overlap."""

    labeler: str = Field("", max_length=200)
    scope: Literal["all", "unlabeled", "disagreed"] = "all"
    order: Literal["random", "time"] = "random"
    seed: int = Field(1, ge=0, lt=2**32)
    size: int = Field(200, ge=1, le=10**9)
    reveal: bool = False
    seq: int | None = Field(None, ge=0, lt=2**63)

    def state(self, view: View) -> dict[str, Any]:
        """Progress, and the next input or the one at `seq`."""
        mine = [
            key for key, found in view.log.standing.items() if any(self._is_mine(label) for label in found)
        ]
        rows = view.selection.interactions.select("seq", "id", "oracle", done=pl.col("id").is_in(mine))
        if self.scope == "unlabeled":
            rows = rows.filter(pl.col("oracle").is_null() | pl.col("done"))
        elif self.scope == "disagreed":
            rows = rows.filter(pl.col("id").is_in(list(disagreements(view))) | pl.col("done"))
        if self.order == "random":
            keys = _scrambled(rows["seq"].to_numpy().astype(np.uint64) + np.uint64(self.seed << 32))
            rows = rows.with_columns(key=keys).bottom_k(self.size, by="key").sort("key")
        rows = rows.head(self.size)
        seq = self.seq if self.seq is not None else rows.filter(~pl.col("done"))["seq"].first()
        item = None if seq is None else self._item(view, seq)
        return {"done": int(rows["done"].sum()), "total": len(rows), "item": item}

    def _is_mine(self, label: Any) -> bool:
        return label.labeler == self.labeler and (self.scope != "disagreed" or label.role == "adjudicator")

    def _item(self, view: View, seq: Any) -> dict[str, Any] | None:
        everything, event = view.log.interactions, view.events([seq]).get(seq)
        if event is None or "text" not in event:
            return None
        row = everything.row((everything["seq"] == seq).arg_max() or 0, named=True)
        before = everything.select("piece", "attempt", "text").filter(piece=row["piece"])
        described, labels = _descriptions(view), view.log.standing.get(row["id"], [])
        offered = {found["id"]: found.get("label", "") for found in event.get("candidates", ())}
        shown = list(offered) if self.reveal else sorted(offered)
        if self.reveal:
            shown += sorted({name for label in labels for name in label.oracle} - set(shown))
        item = {
            "seq": seq,
            "id": row["id"],
            "text": row["text"],
            "situation": row["situation"],
            "earlier": before.filter(pl.col("attempt") < row["attempt"])["text"]
            .tail(_EARLIER_SHOWN)
            .to_list(),
            "options": [
                {"id": name, "description": described.get(name) or offered.get(name, "")} for name in shown
            ],
            "mine": next((label._asdict() for label in labels if label.labeler == self.labeler), None),
        }
        others = [label._asdict() for label in labels if label.labeler != self.labeler]
        return item | ({"accepted": row["accepted"], "others": others} if self.reveal else {})


def _scrambled(values: np.typing.NDArray[np.uint64]) -> np.typing.NDArray[np.uint64]:
    """SplitMix64's finalizer: an input keeps its place in the sample as more arrive, in every version."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def _descriptions(view: View) -> dict[str, str]:
    with view.database.read() as connection:
        return annotations.descriptions(connection, view.study)


def search_repertoire(view: View, words: str) -> list[dict[str, str]]:
    """Among the uploaded representations and every id seen."""
    known = dict.fromkeys(view.loaded.representations, "") | _descriptions(view)
    wanted = words.casefold().split()
    matches = (
        name for name in sorted(known) if all(word in f"{name} {known[name]}".casefold() for word in wanted)
    )
    return [
        {"id": name, "description": known[name]}
        for name, _ in zip(matches, range(_MATCHES_SHOWN), strict=False)
    ]


def _selected_choices(view: View) -> dict[str, Any]:
    choices = independent_choices(view.log.labels)
    ids = view.selection.interactions["id"]
    return {name: choices[name] for name in ids.filter(ids.is_in(list(choices)))} if choices else {}


def disagreements(view: View) -> dict[str, Any]:
    """By interaction, who chose what, where they differ and nobody has ruled."""
    return {
        name: chosen
        for name, chosen in _selected_choices(view).items()
        if len(set(chosen.values())) > 1
        and not any(
            label.role == "adjudicator" and label.status == "labeled"
            for label in view.log.standing.get(name, ())
        )
    }


def agreement_report(view: View) -> dict[str, Any]:
    return agreement(_selected_choices(view)) | {"unsettled": len(disagreements(view)), **view.labeling()}
