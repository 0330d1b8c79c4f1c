"""What has arrived: the list of interactions, and each negotiation's transcript."""

from typing import Annotated

import fastapi
from fastapi import APIRouter, Response

from firststrike.analysis.query import matches
from firststrike.analysis.query.selection import read_selection
from firststrike.changes.labels import Tags, set_tags
from firststrike.model.settings.study import parsed
from firststrike.model.slots import slots_of
from firststrike.reports.browsing.marked_slots import marked_call
from firststrike.reports.browsing.search import ORDERS, figure_of, search
from firststrike.reports.browsing.transcript import transcript
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.tree_drawing import tree_pair
from firststrike.reports.exports.catalog import EXPORTS
from firststrike.store.database import Connection
from firststrike.store.rows import annotations
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.bodies import Form
from firststrike.web.http.downloads import Download
from firststrike.web.pages.page import PageNumber, StudyPage

router = APIRouter(prefix="/studies/{study}")
# An attempt's place in the log, which never changes.
_Seq = Annotated[int, fastapi.Path(ge=0, lt=2**63)]


@router.get("/interactions")
@open_to(Role.viewer)
def interactions_page(
    page: StudyPage, sort: str = "newest", number: PageNumber = 1, csv: str = ""
) -> Response:
    """The interactions of the selection in the URL or, with `csv`, all of them as a file."""
    selection = read_selection(page.query, page.choices, page.analysis.measures)
    if csv:
        content = EXPORTS["interactions.csv"].content(page.analysis.only(selection))
        return Download(content, page.analysis.file_name("interactions.csv"))
    return page.respond(
        "interactions.html",
        tab="interactions",
        selection=selection,
        listed=search(page.analysis.sample, selection, sort=sort, page=number),
        figure=figure_of(page.analysis, selection),
        number=number,
        condition_colors=Canvas(page.analysis).palette,
        chips=[match for match in selection.matches if match.name not in matches.FORM_MATCHES],
        outcomes=[(key, label) for key, (label, _) in matches.OUTCOMES.items()],
        why_wrong=matches.WHY_WRONG,
        results=list(matches.RESULTS.items()),
        orders=[(key, order.label) for key, order in ORDERS.items()],
    )


@router.get("/negotiations/{seq}")
@open_to(Role.viewer)
def transcript_page(page: StudyPage, seq: _Seq) -> Response:
    """The negotiation that holds this attempt."""
    return page.respond(
        "transcript.html",
        tab="interactions",
        transcript=transcript(page.analysis, seq),
        trees_of=tree_pair,
        marked_call=marked_call,
        slots_of=slots_of,
    )


@router.post("/negotiations/{seq}/tags")
def save_tags(page: StudyPage, seq: _Seq, form: Form) -> Response:
    """Only what was added or removed on the page changes, so an old tab undoes no newer tag."""
    interaction = form.get("interaction", "")
    typed, shown = (_tags_in(form.get(name, "")) for name in ("tags", "was:tags"))

    def change(connection: Connection, study: StoredStudy) -> None:
        current = [tag.tag for tag in annotations.tags(connection, study) if tag.interaction == interaction]
        removed = {tag.lower() for tag in set(shown) - set(typed)}
        tags = [tag for tag in current if removed.isdisjoint(_tags_in(tag.lower()))]
        tags += [tag for tag in typed if tag not in shown]
        set_tags(connection, study, parsed(Tags, {"interaction": interaction, "tags": tags}))

    page.apply(form, change)
    return page.redirect(f"negotiations/{seq}#attempt-{seq}")


def _tags_in(text: str) -> list[str]:
    return [tag.strip() for tag in text.split(",") if tag.strip()]
