"""Thousands of simulated studies with clicks and a sample of labels, measured as the product does, from columns."""

from typing import NamedTuple

import numpy as np
import polars as pl

from firststrike.analysis.measures.catalog import ratio
from firststrike.analysis.measures.estimate import estimate
from firststrike.analysis.query.groups import Split
from tests.support.clicks import labeled

_STUDY = Split("study", pl.col("study"), lambda selection, _: selection)
_ROWS_AT_ONCE = 400_000
# The parser offers a, b and c, in that order. It lacks d.
_IDS = "abcd"


class Result(NamedTuple):
    bias: float
    coverage: float
    width: float
    width_of_labels_alone: float
    widest_ratio: float


def _kinds_of_row():
    """A real row for each right id, each outcome, and each of: no label, one by hand, and one that was drawn."""
    outcomes = [*({"accepted": name} for name in "abc"), {"outcome": "give_up"}]
    events, labels = [], []
    for right in _IDS:
        for outcome in outcomes:
            for label in (None, {}, {"sampled": True}):
                name = str(len(events))
                events.append(
                    {"id": name, "text": name, "participant": name, "candidates": list("abc"), **outcome}
                )
                labels += (
                    []
                    if label is None
                    else [{"interaction": name, "labeler": "x", "oracle": [right], **label}]
                )
    return labeled(events, labels, top_n=3).sample


def _world(rng, shape, *, recall, top_n_recall, people, person_sd, mistakes):
    """Each input's person, its right id's place in `_IDS`, and its outcome's among those of `_kinds_of_row`."""
    person = np.broadcast_to(np.arange(shape[1]) % people, shape)
    skill = np.take_along_axis(rng.uniform(-1, 1, (shape[0], people)) * person_sd * 3**0.5, person, axis=1)
    luck = rng.random(shape)
    right = np.select([luck < recall + skill, luck < top_n_recall + skill], [0, rng.integers(1, 3, shape)], 3)
    # A mistake is to give up although the answer is there, or to take rank 1 although it is wrong.
    mistaken = np.where((right == 0) | (right < 3) & (rng.random(shape) < 0.2), 3, 0)
    if mistakes == "noise":
        return person, right, rng.integers(0, 4, shape)
    rate = np.where(right == 0, mistakes[0], mistakes[1])
    return person, right, np.where(rng.random(shape) < rate, mistaken, right)


def studies(seed, count, *, inputs=2000, labels=100, picked=0, **world):
    """A sample whose column `study` tells them apart. `picked` is the share of wrong answers labeled by hand too."""
    rng, shape = np.random.default_rng(seed), (count, inputs)
    person, right, outcome = _world(rng, shape, **world)
    is_drawn = rng.random(shape).argsort(axis=1) < labels
    label = np.where(is_drawn, 2, (right > 0) & (rng.random(shape) < picked))
    kinds = _kinds_of_row()
    rows = kinds.interactions[((right * 4 + outcome) * 3 + label).ravel()]
    study = np.repeat(np.arange(count), inputs)
    return kinds.of(rows.with_columns(study=study, cluster=person.ravel().astype(np.uint32)))


def simulate(
    count=1000, *, recall=0.5, top_n_recall=0.75, people=100, person_sd=0.08, mistakes=(0.05, 0.15), **sizes
):
    """For top-1 and top-n recall, against their true values in the population."""
    world = {"recall": recall, "top_n_recall": top_n_recall, "people": people, "person_sd": person_sd}
    truths = {"perfect_recall": recall, "top_n_recall": top_n_recall}
    measures, batch = list(map(ratio, truths)), _ROWS_AT_ONCE // sizes.get("inputs", 2000)
    corrected, alone = [], []
    for seed in range(count // batch):
        sample = studies(seed, batch, mistakes=mistakes, **world, **sizes)
        corrected += estimate(sample, by=[_STUDY], measures=measures)
        alone += estimate(
            sample.where(pl.col("is_sampled")).by_only("labels"), by=[_STUDY], measures=measures
        )
    results = {}
    for key, truth in truths.items():
        value, low, high = np.array(
            [(row.value, row.low, row.high) for row in corrected if row.metric == key]
        ).T
        widths = np.array([row.high - row.low for row in alone if row.metric == key])
        covered = (low <= truth) & (truth <= high)
        results[key] = Result(
            value.mean() - truth,
            covered.mean(),
            (high - low).mean(),
            widths.mean(),
            ((high - low) / widths).max(),
        )
    return results
