"""The main result: every measure for every group."""

from collections.abc import Sequence
from dataclasses import dataclass

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.attrition import Counts, Flow, flow
from firststrike.analysis.improve.labeling import Labeling, labeling
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.analysis.query.query import Over, Weight, read_dimensions
from firststrike.log.derived.judging import UsedOracle
from firststrike.model.settings.study import Settings


class UsedSettings(Settings):
    """The settings as used for one report: its oracle is never auto."""

    oracle: UsedOracle  # type: ignore[assignment]
    slug: str
    weight: Weight
    over: Over


@dataclass(frozen=True, kw_only=True)
class ReportCounts(Counts):
    """`orphans` is for the whole study, since feedback without its interaction has nothing to filter by."""

    orphans: int


@dataclass(frozen=True, kw_only=True)
class Report:
    """Every measure for every group, with what the figures rest on."""

    settings: UsedSettings
    counts: ReportCounts
    labeling: Labeling
    exclusions: Flow
    rows: list[Row]


def report(analysis: Analysis, *, by: Sequence[str] = ()) -> Report:
    """Grouped by the dimensions in `by`. Each row carries the analysis's own notes too, since rows travel alone."""
    rows = estimate(analysis.sample, by=read_dimensions(by))
    for row in rows:
        row.notes += analysis.notes
    stages = flow(analysis)
    used = {"slug": analysis.log.about.slug, "weight": analysis.query.weight, "over": analysis.query.over}
    return Report(
        settings=UsedSettings.model_validate(dict(analysis.settings, oracle=analysis.oracle) | used),
        counts=ReportCounts(**vars(stages.analyzed), orphans=len(analysis.log.orphans)),
        labeling=labeling(analysis),
        exclusions=stages,
        rows=rows,
    )
