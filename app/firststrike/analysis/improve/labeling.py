"""How far labeling has come, and how far labelers agree."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.log.derived.labels_as_oracle import Ids, ruling_among
from firststrike.model.annotations import Label
from firststrike.model.slots import SlotMatch, Slots, frame_compared_as, frame_of, slots_of, without_order


@dataclass(frozen=True, kw_only=True)
class Labeling:
    """How many interactions have an oracle by labels, and how many are disputed and so have none."""

    labeled: int
    share: float | None
    disputed: int


@dataclass(frozen=True, kw_only=True)
class LabelerPair:
    """Two labelers, on the interactions that both judged."""

    labelers: list[str]
    shared: int
    agreed: int
    kappa: float | None


@dataclass(frozen=True, kw_only=True)
class Agreement(Labeling):
    """Each set of ids is one nominal category, and "can't judge" is a missing value.

    `labelers` says how many each judged, and `shared` how many were judged by two or more.
    """

    labelers: dict[str, int]
    shared: int
    alpha: float | None
    pairs: list[LabelerPair]
    unsettled: int


class Position(NamedTuple):
    """One answer, and who gave it."""

    oracle: Ids
    oracle_slots: Slots | None
    labelers: list[str]


@dataclass(frozen=True, kw_only=True)
class Dispute:
    """An interaction on which labelers differ, or someone has ruled."""

    id: str
    seq: int
    text: str
    situation: str | None
    sides: list[Position]
    ruling: Label | None


def labeling(analysis: Analysis) -> Labeling:
    """Among the selected interactions."""
    frame = analysis.sample.interactions
    labeled = frame["oracle"].count()
    share = labeled / len(frame) if len(frame) else None
    return Labeling(labeled=labeled, share=share, disputed=int(frame["disputed"].sum()))


def _selected(analysis: Analysis, ids: Collection[str]) -> list[str]:
    """Those of `ids` that the analysis selects, in order of time."""
    selected = analysis.sample.interactions["id"]
    return selected.filter(selected.is_in(list(ids))).to_list() if ids else []


def labels(analysis: Analysis) -> list[Label]:
    """Every label ever given to the selected interactions, in order of arrival."""
    given = analysis.log.annotations.labels.every
    selected = set(_selected(analysis, {label.interaction for label in given}))
    return [label for label in given if label.interaction in selected]


def _standing(analysis: Analysis) -> dict[str, Sequence[Label]]:
    """The labels that stand on each selected interaction, in order of time."""
    standing = analysis.log.annotations.labels.standing
    return {interaction: standing[interaction] for interaction in _selected(analysis, standing)}


def _independent(labels: Iterable[Label]) -> list[Label]:
    """Adjudications are left out, since they are made in sight of the others' labels."""
    return [label for label in labels if (label.role, label.status) == ("labeler", "labeled")]


def _frame(label: Label, match: SlotMatch) -> str | None:
    """Equal for two labels that mean the same slots, whatever the order of their calls."""
    frame = frame_of(label.oracle_slots, label.oracle)
    return frame and frame_of(without_order(slots_of(frame_compared_as(frame, match))))


def _differ(labels: Iterable[Label], match: SlotMatch) -> bool:
    """In their ids, or in the slots of those that gave any."""
    given = _independent(labels)
    frames = {_frame(label, match) for label in given} - {None}
    return len({label.oracle for label in given}) > 1 or len(frames) > 1


def disagreements(analysis: Analysis) -> list[str]:
    """The interactions on which labelers differ and nobody has ruled."""
    standing, match = _standing(analysis), analysis.settings.slot_match
    return [name for name, given in standing.items() if _differ(given, match) and not ruling_among(given)]


def disputes(analysis: Analysis, *, most: int) -> list[Dispute]:
    """The first of the `disagreements`, with what an adjudicator needs to see."""
    return _as_disputes(analysis, disagreements(analysis)[:most])


def rulings(analysis: Analysis) -> list[Dispute]:
    """The selected interactions that a ruling decides, the latest ruled first."""
    standing = analysis.log.annotations.labels.standing
    times = {name: ruling.time for name, given in standing.items() if (ruling := ruling_among(given))}
    return sorted(_as_disputes(analysis, list(times)), key=lambda dispute: times[dispute.id], reverse=True)


def _as_disputes(analysis: Analysis, ids: list[str]) -> list[Dispute]:
    rows = analysis.sample.interactions.select("id", "seq", "text", "situation")
    listed = []
    for row in rows.filter(pl.col("id").is_in(ids)).to_dicts():
        given = analysis.log.annotations.labels.standing[row["id"]]
        sides: dict[tuple[Ids, str | None], Position] = {}
        for label in _independent(given):
            answer = (label.oracle, _frame(label, analysis.settings.slot_match))
            side = sides.setdefault(answer, Position(label.oracle, label.oracle_slots, []))
            side.labelers.append(label.labeler)
        listed.append(Dispute(**row, sides=list(sides.values()), ruling=ruling_among(given)))
    return listed


def agreement(analysis: Analysis) -> Agreement:
    """Cohen's kappa for each pair of labelers, and Krippendorff's alpha over all."""
    independent = map(_independent, _standing(analysis).values())
    choices = [{label.labeler: label.oracle for label in given} for given in independent]
    by_pair: dict[tuple[str, str], list[tuple[Ids, Ids]]] = {}
    for chosen in choices:
        for first, second in combinations(sorted(chosen), 2):
            by_pair.setdefault((first, second), []).append((chosen[first], chosen[second]))
    return Agreement(
        **vars(labeling(analysis)),
        labelers=dict(sorted(Counter(name for chosen in choices for name in chosen).items())),
        shared=sum(len(chosen) > 1 for chosen in choices),
        alpha=_krippendorff_alpha(Counter(chosen.values()) for chosen in choices if len(chosen) > 1),
        pairs=[_agreement_of(names, both) for names, both in sorted(by_pair.items())],
        unsettled=len(disagreements(analysis)),
    )


def _agreement_of(labelers: Sequence[str], both: Sequence[tuple[Ids, Ids]]) -> LabelerPair:
    """With Cohen's (1960) kappa, which is None if both always chose one and the same category."""
    first, second = Counter(a for a, _ in both), Counter(b for _, b in both)
    shared, agreed = len(both), sum(a == b for a, b in both)
    # The shares are times n², which keeps them whole.
    by_chance = sum(count * second[category] for category, count in first.items())
    kappa = (agreed * shared - by_chance) / (shared**2 - by_chance) if by_chance < shared**2 else None
    return LabelerPair(labelers=list(labelers), shared=shared, agreed=agreed, kappa=kappa)


def _krippendorff_alpha(units: Iterable[Counter[Ids]]) -> float | None:
    """Each unit counts how often each category was chosen, twice at least. None if there is only one category."""
    totals, observed = Counter[Ids](), 0.0
    for counts in units:
        totals += counts
        observed += _unequal_pairs(counts) / (counts.total() - 1)
    expected = _unequal_pairs(totals)
    return 1 - (totals.total() - 1) * observed / expected if expected else None


def _unequal_pairs(counts: Counter[Ids]) -> int:
    return counts.total() ** 2 - sum(count * count for count in counts.values())
