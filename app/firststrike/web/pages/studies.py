"""The list of studies, and the form for a new one."""

import re
import unicodedata

from fastapi import APIRouter, Request, Response

from firststrike.errors import BadInput, Conflict, quoted
from firststrike.reports.attention import at_ingest
from firststrike.store import problems, studies, submissions
from firststrike.web.http import forms
from firststrike.web.http.access import Role, caller, open_to
from firststrike.web.http.bodies import Form
from firststrike.web.pages.study_cards import summaries
from firststrike.web.plain_errors import Plain, plain
from firststrike.web.rendering import redirect, render
from firststrike.web.services import services

router = APIRouter()


@router.get("/")
@open_to(Role.viewer, Role.labeler)
def studies_page(request: Request) -> Response:
    """A key for one study goes straight to that study."""
    who = caller(request)
    if who.study is None:
        return _show(request, typed={})
    home = "/label" if who.role == Role.labeler else ""
    return redirect(request, f"/studies/{who.study.slug}{home}")


def _show(request: Request, *, typed: dict[str, str], error: Plain | None = None) -> Response:
    with services(request).database.read() as connection:
        found = studies.every(connection)
        counts = {study.id: problems.totals(connection, study) for study in found}
    newest_first = sorted(found, key=lambda study: study.last_arrival or study.created, reverse=True)
    return render(
        request,
        "studies.html",
        status=422 if error else 200,
        studies=newest_first,
        summaries=summaries(services(request).cache, newest_first),
        concerns={number: list(at_ingest(own)) for number, own in counts.items()},
        typed=typed,
        error=error,
        token=forms.new_token(),
    )


def _slug_from(title: str, *, digest: str) -> str:
    """A title in another script gives no letters, so the form's own digest stands in, which a repeat has too."""
    letters = unicodedata.normalize("NFKD", title.lower()).encode("ascii", "ignore").decode()
    slug = re.sub(r"[^a-z0-9]+", "-", letters).strip("-")[:64]
    return slug if re.search("[a-z]", slug) or (slug and title.isascii()) else f"study-{digest[:6]}"


@router.post("/studies")
def create(request: Request, form: Form) -> Response:
    """With no slug typed, one is made from the title."""
    title = form.get("title", "").strip()
    database, digest = services(request).database, forms.digest(request, form)
    slug = form.get("slug", "").strip() or (title and _slug_from(title, digest=digest))
    if not slug:
        return _show(request, typed=dict(form), error=Plain("Give the study a title."))
    try:
        with database.write() as connection:
            submissions.record(connection, studies.create(connection, slug, {"title": title or None}), digest)
    except (BadInput, Conflict) as refusal:
        with database.read() as connection:
            existing = studies.find(connection, slug)
            is_a_repeat = existing and submissions.is_known(connection, existing, digest)
        if not is_a_repeat:
            taken = Plain(f"Another study has the short name {quoted(slug)}. Give this one another.")
            return _show(request, typed=dict(form), error=taken if existing else plain(refusal))
    return redirect(request, f"/studies/{slug}")
