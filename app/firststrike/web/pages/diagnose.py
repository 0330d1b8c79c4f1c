"""Why does the parser fail, and what should be fixed first?"""

from typing import Any

import polars as pl
from fastapi import APIRouter, Response
from polars import col

from firststrike.evaluation import diagnosis
from firststrike.evaluation.estimate import Row
from firststrike.evaluation.measures import ANSWERABLE, LABELED, NEGOTIATIONS, ratio
from firststrike.reports.tables import with_endings
from firststrike.web.access import Role, open_to
from firststrike.web.api.oracle import save_tags
from firststrike.web.bodies import Form
from firststrike.web.charts.canvas import Section
from firststrike.web.charts.chart import Chart, Point
from firststrike.web.charts.listing import Listing
from firststrike.web.pages.page import Page, StudyPage, remembered
from firststrike.web.rendering import redirect

router = APIRouter(prefix="/studies/{study}")
_GRID = 10
_COSTS = {
    "negotiations": ("Negotiations", "count"),
    "extra_attempts": ("Extra attempts", "count"),
    "give_ups": ("Give-ups", "count"),
}


@router.get("/diagnose")
@open_to(Role.viewer)
@remembered
def diagnose_page(page: StudyPage) -> Response:
    confusions = diagnosis.confusions(page.selection.interactions)
    costs = [
        _costs(page, "representation", diagnosis.MEANT, "meant", "A give-up counts here once it is labeled."),
        _costs(page, "situation", col("situation"), "situation"),
    ]
    faults = [
        _rephrasings(page),
        _by_labels(
            page, "false_accept", "Participants took a wrong representation.", "Taken", col("accepted")
        ),
        _by_labels(page, "out_of_scope", "No right representation exists.", "Came first", diagnosis.TOP),
        _tags(page),
    ]
    sections = [
        Section("What to fix first", listings=costs),
        Section("Confusions", listings=_confusions(page, confusions)),
        Section("What went wrong", listings=faults),
        Section(
            "Where to put the fallback",
            _thresholds(page),
            lead="If a top score under the threshold gave no candidates:",
        ),
    ]
    return page.respond("diagnose.html", "diagnose", sections, grid=_grid(confusions))


@router.post("/negotiations/{seq}/tags")
def tag(page: StudyPage, seq: int, form: Form) -> Response:
    names = [name.strip() for name in form.get("tags", "").split(",") if name.strip()]
    save_tags(page.view.database, page.view.study, {"interaction": form.get("interaction"), "tags": names})
    return redirect(page.request, f"/studies/{page.view.study.slug}/negotiations/{seq}#attempt-{seq}")


def _costs(page: Page, name: str, key: pl.Expr, drill: str, caption: str = "") -> Listing:
    return Listing(
        f"cost-by-{name}",
        f"By {name}",
        f"Ranked by extra attempts plus give-ups. {caption}",
        diagnosis.costs(page.selection.interactions, name, key),
        {name: (name.capitalize(), "id" if name == "representation" else "text"), **_COSTS},
        lambda row: page.behind({drill: row[name]}, measure="first_strike", part="miss"),
        f"No known {name} has cost an extra attempt. {NEGOTIATIONS.needs}",
    )


def _confusions(page: Page, confusions: pl.DataFrame) -> list[Listing]:
    top_n, empty = page.settings.top_n, f"No miss at rank 1. {ANSWERABLE.needs}"
    pairs = Listing(
        "confusions",
        "Commonest confusions",
        "What came first in place of the right representation.",
        confusions,
        {"right": ("Right", "id"), "offered_first": ("Came first", "id"), "times": ("Times", "count")},
        lambda row: confusion_link(page, row["right"], row["offered_first"]),
        empty,
    )
    each = Listing(
        "representations",
        "Each representation",
        "Most missed first. Recall and precision are at rank 1.",
        diagnosis.representations(page.selection.interactions, top_n),
        {
            "representation": ("Representation", "id"),
            "times_right": ("Right", "count"),
            "recall": ("Recall", "share"),
            "top_n_recall": (f"Top {top_n}", "share"),
            "times_first": ("First", "count"),
            "precision": ("Precision", "share"),
        },
        lambda row: page.behind({"right" if row["times_right"] else "top": row["representation"]}),
        empty,
    )
    return [pairs, each]


def confusion_link(page: Page, right: str, first: str | None) -> str:
    offered = {"top": first} if first is not None else {"within": "offered::0"}
    return page.behind(offered, right=right, measure="perfect_recall", part="miss")


def _grid(confusions: pl.DataFrame) -> dict[str, Any]:
    """The corner of the confusion matrix that holds the commonest wrong pairs."""
    wrong = confusions.drop_nulls()
    rights = wrong["right"].unique(maintain_order=True).head(_GRID).to_list()
    firsts = (
        wrong.filter(col("right").is_in(rights))["offered_first"]
        .unique(maintain_order=True)
        .head(_GRID)
        .to_list()
    )
    inside = wrong.filter(col("right").is_in(rights), col("offered_first").is_in(firsts))
    counts = {(right, first): times for right, first, times in inside.iter_rows()}
    return {
        "rights": rights,
        "firsts": firsts,
        "counts": counts,
        "most": max(counts.values(), default=1),
        "link": confusion_link,
    }


def _rephrasings(page: Page) -> Listing:
    rows = page.selection.interactions.select(
        "seq", "piece", "text", "intended", keep=diagnosis.REPHRASED
    ).filter("keep")
    return Listing(
        "rephrasings",
        "Rephrasings",
        "What people typed first, beside what finally worked; the latest 50. The CSV has all, as training data.",
        with_endings(page.view, rows.tail(50)).reverse(),
        {
            "text": ("Typed first", "text"),
            "last_text": ("Typed last", "text"),
            "intended": ("Accepted", "id"),
        },
        lambda row: page.link(f"negotiations/{row['seq']}"),
        f"No accepted negotiation took a second attempt. {NEGOTIATIONS.needs}",
        wide=True,
        download=page.api_link("rephrasings.csv"),
    )


def _by_labels(page: Page, key: str, caption: str, heading: str, shown: pl.Expr) -> Listing:
    rows = page.view.select("labels").interactions.lazy().filter(ratio(key).numerator)
    counted = rows.group_by("text", representation=shown).len("times").collect()
    return Listing(
        key.replace("_", "-"),
        ratio(key).label,
        f"{caption} Judged by labels.",
        counted.sort("times", "text", "representation", descending=[True, False, False]),
        {"text": ("Text", "text"), "representation": (heading, "id"), "times": ("Times", "count")},
        lambda row: page.behind(measure=key, part="hit", oracle="labels", q=row["text"][:200]),
        f"None found. {LABELED.needs}",
    )


def _tags(page: Page) -> Listing:
    tags, ids = page.view.tags, page.selection.interactions["id"]
    tagged = tags.filter(col("id").is_in(ids.filter(ids.is_in(tags["id"].implode())).implode()))
    return Listing(
        "tags",
        "Failure tags",
        "Your own names for why an input failed.",
        tagged.group_by("tag").len("interactions").sort("interactions", "tag", descending=[True, False]),
        {"tag": ("Tag", "text"), "interactions": ("Interactions", "count")},
        lambda row: page.behind(tag=row["tag"]),
        "No tags yet. Open any interaction to tag it.",
    )


def _thresholds(page: Page) -> list[Chart]:
    # Only labels tell which inputs are out of scope, and so what a fallback gains.
    oracle = "labels" if page.view.log.has("labels") else page.view.oracle
    selection = page.view.select(oracle).largest("condition", len(page.conditions) or 1)
    scored = selection.interactions["top_score"].count()
    found = (
        diagnosis.thresholds(selection, diagnosis.threshold_levels(selection), ["condition"])
        if scored
        else []
    )

    def points(level: float, row: Row) -> list[Point]:
        link = page.behind(row.group, within=f"top_score::{level - 1e-9:.12g}")
        return page.points([row], lambda _: level, lambda _: link)

    return [
        Chart(
            f"threshold-{key}",
            ratio(key).label,
            f"By the {oracle} oracle." * (key != "coverage"),
            "line",
            "Threshold on the top score",
            ratio(key).label,
            "share",
            [point for level, rows in found for point in points(level, rows[place])],
            f"Log score on the candidates. {ratio(key).basis.needs}",
            hint="A dot leads to the inputs that fall back.",
        )
        for place, key in enumerate(diagnosis.THRESHOLD_MEASURES)
    ]
