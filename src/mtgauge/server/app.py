"""The routes. A request can only select among the metrics that were loaded at start-up."""

import asyncio
import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.docs import SwaggerUI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

import mtgauge
from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import Segments
from mtgauge.errors import InputError, MtgaugeError, OptionError
from mtgauge.io.lists import build_test_set
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring import infer_config, score_test_set
from mtgauge.server.batching import Batcher
from mtgauge.server.guard import Guard
from mtgauge.server.limits import Limits, Reservation
from mtgauge.server.schemas import MetricScores, Refusal, RequestNotice, ScoreRequest, ScoreResponse

_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    401: {"model": Refusal, "description": "The token is missing or wrong."},
    413: {"model": Refusal, "description": "The request is too large."},
    422: {"model": Refusal, "description": "The request cannot be scored as it is."},
    429: {"model": Refusal, "description": "The server is full."},
    503: {"model": Refusal, "description": "A model failed, or memory ran out."},
}


def create_app(
    batchers: Mapping[str, Batcher],
    *,
    lang: str | None = None,
    token: str | None = None,
    limits: Limits | None = None,
) -> FastAPI:
    limits = limits or Limits()
    app = FastAPI(title="mtgauge", summary=mtgauge.__doc__, version=mtgauge.__version__, docs=SwaggerUI())
    app.add_middleware(Guard, token=token, limits=limits)
    for error_class in (MtgaugeError, MemoryError, RequestValidationError):
        app.add_exception_handler(error_class, _create_error_response)
    # `Guard` checks the token. This only declares it, so that the docs page asks for one.
    security = [Depends(HTTPBearer(auto_error=False))] if token else []
    loaded_metrics = [batcher.metric_spec for batcher in batchers.values()]
    # Requests that need an encoder leave `Guard`'s pool for this one, so that they cannot fill the server.
    encoder_pool: set[Reservation] = set()
    # Each open request of either pool has a thread, which mostly waits for a batcher.
    request_threads = ThreadPoolExecutor(2 * limits.open_requests, "request")

    @app.post("/score", dependencies=security, responses=_ERROR_RESPONSES)
    async def score(body: ScoreRequest, request: Request) -> ScoreResponse:
        """Score one system's segments. Concurrent requests are batched, which never changes a score."""
        _check_segment_count(body, limits.request_segments)
        metric_specs = _select_metrics(loaded_metrics, body.metrics) if body.metrics else loaded_metrics
        if any(metric_spec.metric.uses_encoder for metric_spec in metric_specs):
            reservation: Reservation = request.scope["reservation"]
            reservation.acquire(encoder_pool, reservation.byte_count)
        request_closed: Future[None] = Future()
        arguments = (body, metric_specs, body.lang or lang, batchers, request_closed)
        response = asyncio.wrap_future(request_threads.submit(_score_request, *arguments))
        # The only message that can follow the body.
        disconnect: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait((response, disconnect), return_when=asyncio.FIRST_COMPLETED)
            if not response.done():
                raise HTTPException(499, "the client disconnected.")
            return response.result()
        finally:
            disconnect.cancel()
            response.cancel()
            request_closed.set_result(None)

    @app.get("/metrics", dependencies=security)
    async def list_metrics() -> list[str]:
        """The metrics that a request can name."""
        return list(batchers)

    @app.get("/health")
    async def get_health() -> dict[str, str]:
        """Answers once the models are loaded, however busy the server is. It needs no token."""
        return {"status": "ok"}

    return app


def _score_request(
    body: ScoreRequest,
    metric_specs: Sequence[MetricSpec],
    lang: str | None,
    batchers: Mapping[str, Batcher],
    request_closed: Future[None],
) -> ScoreResponse:
    def execute_in_batches(metric_spec: MetricSpec, blocks: Sequence[Segments]) -> Iterator[FloatArray]:
        for block in blocks:  # One at a time, so that small requests are interleaved with a large one.
            future = batchers[metric_spec.key].submit_block(block)
            request_closed.add_done_callback(lambda _, future=future: future.cancel())  # type: ignore[misc]
            yield future.result()

    test_set = build_test_set({"hypotheses": body.hypotheses}, body.references, body.sources)
    if not body.metrics:
        config = infer_config(test_set, lang)
        usable_specs = [spec for spec in metric_specs if not spec.metric.find_missing_input(config)]
        metric_specs = usable_specs or metric_specs  # If none is usable, the error names a missing input.
    evaluation = score_test_set(
        test_set, metric_specs, lang=lang, keep="segments", executor=execute_in_batches, resume=False
    )
    metrics = {
        key: MetricScores(
            score=result.score,
            signature=result.signature,
            coverage=result.coverage,
            segments=[None if math.isnan(score) else score for score in result.segments],
        )
        for key, result in evaluation.systems[0].items()
    }
    notices = [RequestNotice.model_validate(notice, from_attributes=True) for notice in evaluation.notices]
    return ScoreResponse(metrics=metrics, notices=notices)


def _check_segment_count(body: ScoreRequest, maximum: int) -> None:
    reference_count = sum(1 if isinstance(entry, str) else len(entry) for entry in body.references or ())
    if max(len(body.hypotheses), reference_count) > maximum:
        detail = f"a request holds at most {maximum:,} hypotheses, and as many references. Split it."
        raise HTTPException(413, detail)


def _select_metrics(loaded: Sequence[MetricSpec], names: Sequence[str]) -> list[MetricSpec]:
    """A name without options selects the one loaded metric of that name, whatever its options."""
    selected = []
    for name in dict.fromkeys(names):
        matches = [spec for spec in loaded if spec.key == name]
        matches = matches or [spec for spec in loaded if spec.name == name]
        if len(matches) != 1:
            choices = ", ".join(spec.key for spec in loaded)
            raise OptionError(f"{name[:100]!r} is not among this server's metrics. Choose from {choices}.")
        selected += matches
    return selected


async def _create_error_response(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first_error = error.errors()[0]
        detail = (
            f"{'.'.join(map(str, first_error['loc']))}: {first_error['msg']}. "
            "Send JSON as /docs describes it, with the header Content-Type: application/json."
        )
    else:
        detail = str(error) or "out of memory. Send a smaller request."
    status = 422 if isinstance(error, InputError | OptionError | RequestValidationError) else 503
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
