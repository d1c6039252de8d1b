"""The bodies of requests and responses, which are also the OpenAPI document."""

import operator
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

_EXAMPLE: dict[str, Any] = {
    "hypotheses": ["Der Zug kommt spät."],
    "references": ["Der Zug hat Verspätung."],
    "sources": ["The train is late."],
    "lang": "en-de",
}


class ScoreRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_EXAMPLE]})

    hypotheses: list[str] = Field(fail_fast=True)
    references: list[str | list[str]] | None = Field(
        None, fail_fast=True, description="One entry per hypothesis: a text, or a list of texts."
    )
    sources: list[str] | None = Field(None, fail_fast=True, description="One per hypothesis.")
    lang: str | None = Field(None, max_length=100, description="A pair or the target. Default: the server's.")
    metrics: list[str] | None = Field(
        None, fail_fast=True, description="Among those loaded. Default: all that have their inputs."
    )


class MetricScores(BaseModel):
    score: float
    signature: str
    coverage: float = Field(description="The fraction of the segments that the metric could score.")
    segments: list[float | None] = Field(description="Null for a segment that the metric could not score.")


class RequestNotice(BaseModel):
    kind: str
    message: str
    lines: list[int] = Field(description="Counted from 1.")
    details: dict[str, Any] = Field({}, exclude_if=operator.not_, description="Specific to the kind.")


class ScoreResponse(BaseModel):
    metrics: dict[str, MetricScores]
    notices: list[RequestNotice]


class Refusal(BaseModel):
    detail: str = Field(description="The cause and the remedy.")
