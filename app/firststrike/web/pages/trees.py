"""Where do the parser's trees differ from the gold ones?"""

import math
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query, Response
from polars import col

from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.measures import BY_KEY, TREES, family
from firststrike.evaluation.parseval.formulas import LENGTH_BINS
from firststrike.evaluation.parseval.trees import BadTree
from firststrike.evaluation.tree_columns import score_event, study_reader
from firststrike.web.access import Role, open_to
from firststrike.web.charts.bins import Bins
from firststrike.web.charts.canvas import Section
from firststrike.web.charts.chart import Chart, Point
from firststrike.web.charts.tree_drawing import draw_pair
from firststrike.web.pages.page import Page, StudyPage, remembered

router = APIRouter()
_LABELS_DRAWN, _SENTENCES_A_PAGE = 12, 5
_ERRORS = {"missing": "tree_missing", "extra": "tree_extra"}


@router.get("/studies/{study}/trees")
@open_to(Role.viewer)
@remembered
def trees_page(
    page: StudyPage, label: str | None = None, number: Annotated[int, Query(alias="page", ge=1, le=10**9)] = 1
) -> Response:
    scored = page.selection.interactions.select(pl.col("^tree_.*$"), "seq", "condition").filter(TREES.rows)
    wrong = scored.filter(col("tree_exact_rank") != 1)
    if label is not None:
        named = (col(name).cast(pl.List(pl.String)).list.contains(label.strip()) for name in _ERRORS.values())
        wrong = wrong.filter(pl.any_horizontal(named))
    shown = wrong.sort("tree_length", "seq").slice((number - 1) * _SENTENCES_A_PAGE, _SENTENCES_A_PAGE)
    sections = [Section("", [_by_label(page, scored), _by_length(page, scored)])]
    if len(scored):
        sections.append(Section("Measures", table=page.measure_table("Trees", family("trees"))))
    return page.respond(
        "trees.html",
        "trees",
        sections,
        scored=len(scored),
        total=len(wrong),
        label=label,
        sentences=[
            (seq, event, drawn(event)) for seq, event in page.view.events(shown["seq"].to_list()).items()
        ],
        number=number,
        pages=math.ceil(len(wrong) / _SENTENCES_A_PAGE),
    )


def drawn(event: dict[str, Any]) -> dict[str, Any] | None:
    """What the `tree_pair` macro shows for an event; None if it has no trees to compare."""
    if "oracle_tree" not in event or "candidates" not in event:
        return None
    reader = study_reader()
    try:
        sentence = score_event(reader, event)
    except BadTree as error:
        return {"gold": None, "failure": str(error)}
    gold, test = draw_pair(sentence, reader.rules)
    return {"gold": gold, "test": test, "counts": sentence.counts, "failure": sentence.failure}


def _by_label(page: Page, scored: pl.DataFrame) -> Chart:
    errors = pl.concat(
        scored.select(label=col(column).explode(empty_as_null=False)).with_columns(kind=pl.lit(kind))
        for kind, column in _ERRORS.items()
    )
    counts = errors.group_by("kind", "label").len().with_columns(total=col("len").sum().over("label"))
    counts = counts.sort("total", "label", "kind", descending=[True, False, True])
    points = [
        Point(kind, label or "(none)", count, link=page.link("trees", label=label or " ") + "#sentences")
        for kind, label, count, _ in counts.iter_rows()
    ]
    return Chart(
        "errors-by-label",
        "Errors by label",
        "Gold brackets that the parser missed, and extra ones that it made.",
        "bars",
        "Label",
        "Brackets",
        "count",
        points,
        "Every bracket matches." if len(scored) else TREES.needs,
        list(dict.fromkeys(point.x for point in points))[:_LABELS_DRAWN],
        series_title="Error",
        hint="A bar leads to its sentences.",
    )


def _by_length(page: Page, scored: pl.DataFrame) -> Chart:
    longest = scored.select(col("tree_length").max()).item() or 1
    bins = Bins.for_counts(longest, LENGTH_BINS if longest > 15 else None)
    binned = page.drawn.with_columns(bin=bins.place(col("tree_length")))
    points = page.points(
        estimate(binned, ["condition", "bin"], [BY_KEY["labeled_f"]]),
        lambda row: bins.labels[row.group["bin"]],
        lambda row: page.behind(
            {"condition": row.group["condition"]}, within=bins.within("tree_length", row.group["bin"])
        ),
    )
    caption = "Labeled F, with failed parses counted."
    return Chart(
        "f-by-length",
        "By length",
        caption,
        "line",
        "Words",
        "Labeled F",
        "share",
        points,
        TREES.needs,
        bins.labels,
    )
