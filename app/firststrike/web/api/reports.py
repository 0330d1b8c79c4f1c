"""The measures, and what else is worked out from them."""

from typing import Annotated

import fastapi
from fastapi import Request, Response
from pydantic import TypeAdapter

from firststrike.analysis.compare.pilot import Kind
from firststrike.analysis.compare.verdict import ALPHA
from firststrike.analysis.dimension_list import Dimension, dimension_list
from firststrike.analysis.improve.scorecard import Scorecard, scorecard
from firststrike.analysis.improve.thresholds import Thresholds, thresholds
from firststrike.analysis.report import Report, report
from firststrike.analysis.stats.effect_sizes import POWER
from firststrike.reports.words.comparisons import Comparison, compare
from firststrike.reports.words.planning import SizePlan, plan
from firststrike.reports.words.replays import Replay, replays
from firststrike.web.api.openapi import FILTERS, study_router
from firststrike.web.api.parameters import Baseline, By, Factor, Filtered, LoadedStudy
from firststrike.web.http.access import Role, open_to

router = study_router("Results")
_REPORT = TypeAdapter(Report)
_Levels = Annotated[
    list[float],
    fastapi.Query(default_factory=list, max_length=200, description="By default, eleven across the scores."),
]


@router.get("/report", summary="Report", openapi_extra=FILTERS, response_model=Report)
@open_to(Role.viewer)
def get_report(request: Request, loaded: LoadedStudy, analysis: Filtered, by: By) -> Response:
    """Every measure for every group, with 95% intervals clustered by participant. Shares are 0 to 1."""
    content = loaded.page(("report", request.url.query), lambda: _REPORT.dump_json(report(analysis, by=by)))
    return Response(content, media_type="application/json")


@router.get("/compare", summary="Compare", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_comparison(
    analysis: Filtered, by: By, factor: Factor = "condition", baseline: Baseline = None
) -> Comparison:
    """Each value of the factor minus the baseline, on every measure, with p and Holm's p.

    With `by`, `slice_tests` says whether each difference depends on the slice.
    """
    return compare(analysis, factor=factor, baseline=baseline, by=by)


@router.get("/plan", summary="Plan", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_plan(
    analysis: Filtered,
    *,
    measure: Annotated[
        str | None, fastapi.Query(description="A measure's key, such as first_strike.")
    ] = None,
    difference: Annotated[
        float | None, fastapi.Query(description="In its own unit; shares are 0 to 1.")
    ] = None,
    effect_size: Annotated[
        float | None, fastapi.Query(description="With no pilot: Cohen's d or d_z.")
    ] = None,
    power: float = POWER,
    alpha: float = ALPHA,
    design: Annotated[Kind | None, fastapi.Query(description="By default, the study's own.")] = None,
    baseline: Baseline = None,
) -> SizePlan:
    """How many people in all it takes to find a difference, from this study's spread or an assumed effect size."""
    return plan(
        analysis,
        measure=measure,
        difference=difference,
        effect_size=effect_size,
        power=power,
        alpha=alpha,
        design=design,
        baseline=baseline,
    )


@router.get("/dimensions", summary="Dimensions", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_dimensions(analysis: Filtered) -> list[Dimension]:
    """What the study can be grouped and filtered by. A key of the metadata filters as `?metadata.KEY=VALUE`."""
    return dimension_list(analysis)


@router.get("/scorecard", summary="Scorecard", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_scorecard(analysis: Filtered) -> Scorecard:
    """Each acceptance criterion as met, not_met, too_few_data or untested: overall, by situation and by size."""
    return scorecard(analysis)


@router.get("/thresholds", summary="Thresholds", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_thresholds(analysis: Filtered, at: _Levels, by: By) -> Thresholds:
    """Accuracy, perfect recall and coverage if a top score under the threshold gave no candidates."""
    return thresholds(analysis, at=at, by=by)


@router.get("/replays", summary="Replays", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_replays(analysis: Filtered) -> list[Replay]:
    """Each replayed run with its verdict against each condition's live parser. Only `firststrike replay` starts one."""
    return replays(analysis)
