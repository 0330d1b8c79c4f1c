"""The shapes of replies, for the OpenAPI document. Routes build their JSON directly, which is faster."""

from typing import Any

from pydantic import BaseModel, Field

from firststrike.settings import Settings

PREFIX = "/api/v1/studies"


class Error(BaseModel):
    code: str = Field(examples=["no_such_study"])
    message: str = Field(examples=["There is no study 'pilot'."])


ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused; the message names the cause."},
    503: {"model": Error, "description": "The database is unavailable. Try again after Retry-After seconds."},
}


class NewStudy(Settings):
    slug: str = Field(description="The study's name in URLs.", examples=["pilot"])


class StudyReply(NewStudy):
    ingest_key: str
    created: str
    simulated: bool
    events: int = Field(description="How many events have been stored.")


class EventProblem(BaseModel):
    index: int = Field(description="The event's place in the request, from 0.")
    code: str = Field(examples=["out_of_range"])
    field: str | None = Field(examples=["latency_ms"])
    message: str


class IngestReply(BaseModel):
    stored: int
    duplicates: int
    ids: list[str | None] = Field(description="In the request's order; null for a rejected event.")
    warnings: list[EventProblem]
    rejected: list[EventProblem]


class ReportRow(BaseModel):
    group: dict[str, str | int | None] = Field(examples=[{"condition": "indexed"}])
    metric: str = Field(examples=["first_strike"])
    value: float | None = Field(examples=[0.8235])
    numerator: float | None = Field(examples=[322])
    denominator: float = Field(examples=[391])
    low: float | None = Field(examples=[0.76])
    high: float | None = Field(examples=[0.87])
    clusters: int = Field(examples=[12])
    notes: list[str]


class Report(BaseModel):
    settings: NewStudy = Field(description="As used for this report: oracle is labels or accepted.")
    counts: dict[str, int]
    labeling: dict[str, float | None] = Field(description="How much has an oracle by labels.")
    exclusions: dict[str, dict[str, int]] = Field(
        description="How many were recruited, excluded and analyzed."
    )
    rows: list[ReportRow]


def json_body(schema: dict[str, Any], **examples: Any) -> dict[str, Any]:
    """Documents a body that the route reads for itself."""
    shown = {name: {"summary": name.replace("_", " "), "value": value} for name, value in examples.items()}
    return {
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": schema, "examples": shown}},
        }
    }


def file_reply(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": {"type": "string"}}}}}


def reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}
