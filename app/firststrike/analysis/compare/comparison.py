"""Each level of a factor against a baseline, within slices."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from firststrike.analysis.compare.pairs import LevelDifference, Pair, SliceTest, difference_of, slice_test
from firststrike.analysis.compare.periods import ByPeriod
from firststrike.analysis.compare.verdict import holm, holm_verdicts
from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import Group, Groups, Split, as_split, groups_of
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.results import Note
from firststrike.analysis.stats.anytime import FINAL, Watch
from firststrike.errors import BadInput
from firststrike.model.dimensions import Value

MAX_SLICES, MAX_GROUPS_COMPARED = 100, 2000
UNLIKE_EVIDENCE = Note(
    "unlike_evidence",
    "The two sides rest on unlike evidence, so a test can use only the kind that both have.",
)
_Item = TypeVar("_Item")


def differences(
    sample: Sample,
    *,
    baseline: Value,
    measures: Sequence[Ratio | Quantile],
    factor: str | Split = "condition",
    by: Sequence[str | Split] = (),
    watch: Watch = FINAL,
    by_period: bool = False,
    newest: Value = None,
) -> tuple[list[LevelDifference], list[SliceTest]]:
    """For each measure and slice, every other level against the baseline. `by_period` adjusts for order.

    Holm's correction runs across the rows of a measure, and apart from that across its tests of slices. The rows of
    the `newest` version answer a question of their own, and are corrected by themselves.
    """
    populations = sorted({"interactions", *(measure.basis.population for measure in measures)})
    factor = as_split(factor)
    judged_by = cache(lambda oracle: sample.by_only(oracle) if oracle else sample)
    groups = cache(lambda oracle, *more: groups_of(judged_by(oracle), [*by, factor, *more], populations))
    places = _places(groups(None), factor.name, baseline)
    rows: list[LevelDifference] = []
    tests: list[SliceTest] = []
    for measure in measures:
        pairs = _pairs(measure, places, groups, per_person=sample.is_per_person, by_period=by_period)
        noun = caveats.cluster_noun(groups(None).cells(measure.basis.population).frame)
        rows += [difference_of(pair, noun, watch) for pair in pairs]
        if by:
            tests += [slice_test(its, noun, watch) for its in _families(pairs, lambda pair: pair.level)]

    def family(test: LevelDifference | SliceTest) -> tuple[bool, bool]:
        # Events that lack the factor are no level of it, and must not weaken the tests of those that are.
        return test.condition is None, test.condition == newest

    every: list[LevelDifference | SliceTest] = [*rows, *tests]
    for alike in _families(every, lambda test: (isinstance(test, SliceTest), test.metric, family(test))):
        for test, corrected in zip(alike, _decide(alike), strict=True):
            test.p_holm = corrected
    primary = [row for row in rows if row.metric in sample.settings.primary and row.condition is not None]
    for its in _families(primary, family):
        for row, corrected in zip(its, _decide(its), strict=True):
            row.p_primary = corrected
    return rows, tests


def _families(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> Iterable[list[_Item]]:
    families = defaultdict(list)
    for item in items:
        families[key(item)].append(item)
    return families.values()


def _decide(family: Sequence[LevelDifference | SliceTest]) -> list[float | None]:
    """Makes each verdict allow for the others, and gives the ordinary p values, corrected likewise."""
    ties = sum(test.p is not None and not test.verdict.is_tested for test in family)
    verdicts = holm_verdicts([test.verdict for test in family], ties=ties)
    for test, verdict in zip(family, verdicts, strict=True):
        test.verdict = verdict
        if verdict.is_interim:
            test.p_anytime = verdict.p if verdict.is_tested else test.p
    rows = [test for test in family if isinstance(test, LevelDifference)]
    verdicts = holm_verdicts([row.on_these_tasks for row in rows], ties=ties)
    for row, verdict in zip(rows, verdicts, strict=True):
        row.on_these_tasks = verdict
    return holm([test.p for test in family])


class _Places(NamedTuple):
    """A level and the baseline in one slice, by their places among the groups. The slice may lack the baseline."""

    level: Value
    slice: Group
    place: int
    base_place: int | None


def _places(groups: Groups, factor: str, baseline: Value) -> list[_Places]:
    """Each level but the baseline, in each slice. The factor must be the last thing that is grouped by."""
    places = {tuple(group.values()): place for place, group in enumerate(groups.labels)}
    slice_count = len({names[:-1] for names in places})
    if slice_count > MAX_SLICES or groups.count > MAX_GROUPS_COMPARED:
        message = (
            f"That makes {groups.count:,} groups in {slice_count:,} slices; a comparison takes "
            f"{MAX_GROUPS_COMPARED:,} in {MAX_SLICES}. Filter, or slice by less."
        )
        raise BadInput("too_many_groups", message)
    pairs = []
    for place, group in enumerate(groups.labels):
        names = {name: value for name, value in group.items() if name != factor}
        if group[factor] != baseline:
            pairs.append(_Places(group[factor], names, place, places.get((*names.values(), baseline))))
    return pairs


def _pairs(
    measure: Ratio | Quantile,
    places: Sequence[_Places],
    groups: Callable[..., Groups],
    *,
    per_person: bool,
    by_period: bool,
) -> list[Pair]:
    """Each, with what to compare it by. `groups` takes the one oracle to judge by, if any, and further splits."""
    measured = cache(lambda oracle: Measured(groups(oracle), measure, per_person=per_person))
    periods = cache(lambda oracle: ByPeriod(measured(oracle), groups(oracle, "period")))
    pairs = []
    for each in places:
        oracle = _like_evidence(measured(None), each.place, each.base_place)
        notes = [UNLIKE_EVIDENCE] if oracle else []
        adjusting = periods(oracle) if by_period and measured(oracle).rows.count else None
        pairs.append(Pair(measured(oracle), *each, periods=adjusting, notes=notes))
    return pairs


def _like_evidence(best: Measured, place: int, other: int | None) -> str | None:
    """The one oracle to judge both by, if they differ. Clicks flatter, so a side with more labels would seem worse."""
    if not best.grounds or other is None or not (best.sizes[place] and best.sizes[other]):
        return None
    first, second = best.grounds[place], best.grounds[other]
    is_alike = math.isclose(1 - first.click_share, 1 - second.click_share, rel_tol=0.1, abs_tol=0.01)
    if is_alike and (first.click_share or first.has_fair_labels == second.has_fair_labels):
        return None
    by_labels = best.measure.basis.needs_labels or (first.has_fair_labels and second.has_fair_labels)
    return "labels" if by_labels else "accepted"
