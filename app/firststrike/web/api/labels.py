"""Labels, how far labelers agree, and failure tags."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response

from firststrike.analysis.improve.labeling import Agreement, agreement, labels
from firststrike.changes.applying import apply
from firststrike.changes.labels import LabelReceipt, SentLabel, Tags, plan_labels, set_tags, store_labels
from firststrike.errors import BadInput, Forbidden, quoted
from firststrike.importing.sources.json_stream import read_body
from firststrike.log.derived.labels_as_oracle import name_in_use
from firststrike.model.annotations import Label
from firststrike.model.settings.study import parsed
from firststrike.web.api.openapi import FILTERS, json_body, reference, study_router
from firststrike.web.api.parameters import Filtered
from firststrike.web.http.access import Role, caller, open_to
from firststrike.web.http.bodies import JsonObject, read_bytes
from firststrike.web.services import NamedStudy, services

router = study_router("Labels")


@router.post(
    "/labels",
    responses={422: {"description": "Every label was rejected, or the body can't be read."}},
    openapi_extra=json_body(
        {"type": "array", "items": reference(SentLabel)},
        one_label=[{"interaction": "i-17", "labeler": "first", "oracle": ["describe-bits"]}],
    ),
)
@open_to(Role.labeler)
def post_labels(
    request: Request, response: Response, study: NamedStudy, body: Annotated[bytes, Depends(read_bytes)]
) -> LabelReceipt:
    """Each label is checked by itself. The status is 422 if every one was rejected."""
    if not body.strip():
        raise BadInput("empty_body", "The body is empty. Send a list of labels.")
    items = read_body(body)
    if (who := caller(request)).role == Role.labeler:
        items = [_as_labeler(item, who.name) for item in items]
    plan = plan_labels(services(request).cache.load(study).log, items)
    receipt = apply(services(request).database, study, store_labels, plan)
    if items and len(receipt.rejected) == len(items):
        response.status_code = 422
    return receipt


def _as_labeler(item: Any, name: str) -> Any:
    if not isinstance(item, dict):
        return item
    is_as_another = name_in_use(str(item.get("labeler") or name), [name]) != name
    if is_as_another or item.get("role") not in (None, "labeler"):
        raise Forbidden("forbidden", f"This key labels only as {quoted(name)}, and can't adjudicate.")
    return item | {"labeler": name, "role": "labeler"}


@router.get("/labels", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_labels(analysis: Filtered) -> list[Label]:
    """Every label ever given to the selected interactions, with who and when, in order of arrival."""
    return labels(analysis)


@router.get("/agreement", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_agreement(analysis: Filtered) -> Agreement:
    """Cohen's kappa for each pair of labelers, and Krippendorff's alpha over all."""
    return agreement(analysis)


@router.put("/tags", openapi_extra=json_body(Tags, a_typo={"interaction": "i-17", "tags": ["typo"]}))
def put_tags(request: Request, study: NamedStudy, body: JsonObject) -> Tags:
    """Replaces one interaction's failure tags."""
    sent = parsed(Tags, body)
    apply(services(request).database, study, set_tags, sent)
    return sent
