"""Each condition against a baseline."""

from fastapi import APIRouter, Response
from polars import col

from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.measures import BY_KEY, NEGOTIATIONS
from firststrike.reports.comparisons import Compared, compared, conditions
from firststrike.web.access import Role, open_to
from firststrike.web.charts.canvas import Canvas, Section
from firststrike.web.charts.chart import Chart, Mark, Point
from firststrike.web.pages.page import StudyPage, remembered

router = APIRouter()
HEADLINES = ("first_strike", "path_length", "top_n_recall", "accuracy", "latency_mean", "speed_rating")
_PARTICIPANTS_DRAWN = 200
_FORESTS = {"share": "Shares", "attempts": "Attempts", "ms": "Times", "rating": "Ratings"}


@router.get("/studies/{study}/compare")
@open_to(Role.viewer)
@remembered
def compare_page(page: StudyPage, baseline: str = "", measure: str = "") -> Response:
    names = conditions(page.view)
    comparison = compared(page.view, baseline if baseline in names else None)
    keys = list(dict.fromkeys(row.metric for row in comparison.measured))
    sections = []
    if keys:
        shares, *others = [*forests(page, comparison), _pairs(page, measure if measure in keys else keys[0])]
        sections = [Section("", [shares, others[-1]]), Section("", others[:-1])]
    return page.respond(
        "compare.html",
        "compare",
        sections,
        comparison=comparison,
        names=[name for name in names if name is not None],
        measures={key: BY_KEY[key] for key in keys},
        measure=measure,
        headlines=HEADLINES,
    )


def forests(page: Canvas, comparison: Compared) -> list[Chart]:
    charts = []
    for unit, title in _FORESTS.items():
        points = [
            Point(
                row.condition,
                BY_KEY[row.metric].label_for(page.settings),
                row.difference,
                row.low,
                row.high,
                link=page.behind(
                    {"condition": row.condition}, measure=row.metric if "overall" not in row.metric else ""
                ),
            )
            for row in comparison.measured
            if BY_KEY[row.metric].unit == unit and row.condition in page.conditions
        ]
        caption = f"Each condition less {comparison.baseline}. A 95% interval across the line leaves it open."
        categories = list(dict.fromkeys(point.x for point in points))
        charts.append(
            Chart(
                f"forest-{unit}",
                title,
                caption,
                "rows",
                "Measure",
                "Difference",
                unit,
                points,
                "",
                categories,
                [Mark("x", 0, "")],
                signed=True,
            )
        )
    return [chart for chart in charts if chart.points]


def _pairs(page: Canvas, key: str) -> Chart:
    named = page.drawn.where(col("participant").is_not_null()).largest("participant", _PARTICIPANTS_DRAWN)
    measure = BY_KEY[key]
    rows = [row for row in estimate(named, ["condition", "participant"], [measure]) if row.value is not None]
    points = page.points(rows, lambda row: row.group["condition"], lambda row: page.behind(row.group))
    return Chart(
        "paired-values",
        "Each participant",
        f"A line joins one person's values, for up to the {_PARTICIPANTS_DRAWN} most active.",
        "pairs",
        "Condition",
        measure.label_for(page.settings),
        measure.unit,
        [point._replace(name=row.group["participant"]) for point, row in zip(points, rows, strict=True)],
        f"Log participant. {NEGOTIATIONS.needs * (measure.basis is NEGOTIATIONS)}",
        page.conditions,
    )
