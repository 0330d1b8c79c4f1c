"""The list of files to download."""

from fastapi import APIRouter, Request, Response

from firststrike.reports.exports.catalog import EXPORTS
from firststrike.web.http.access import Role, open_to
from firststrike.web.pages.page import StudyPage
from firststrike.web.services import NamedStudy, services

router = APIRouter(prefix="/studies/{study}")


@router.get("/export")
@open_to(Role.viewer)
def export_page(page: StudyPage) -> Response:
    """Each as it is, and for sharing."""
    return page.respond("export.html", tab="export", exports=EXPORTS.values())


@router.get("/progress")
@open_to(Role.viewer)
def progress(request: Request, study: NamedStudy) -> list[dict[str, str | float | None]]:
    """The Import and Export pages poll this. A share is None where the total isn't known."""
    return [
        {"title": job.title, "share": min(job.done / job.total, 1) if job.total else None}
        for job in services(request).jobs.of(study.id)
    ]
