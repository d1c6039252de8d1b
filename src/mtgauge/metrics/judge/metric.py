"""The `judge` metric's options, signature and scores."""

import logging
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.marks import Explanation, Mark
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import ModelError, OptionError, require_extra
from mtgauge.metrics.base import ExplainingMetric, MeanMetric, check_range, format_inputs
from mtgauge.progress import track_progress

with require_extra("judge", "judge"):
    from mtgauge.metrics.judge.answers import AnswerStore
    from mtgauge.metrics.judge.endpoint import KEY_VARIABLE, Endpoint, UnusableAnswerError
    from mtgauge.metrics.judge.prompt import PROMPT_DIGEST, LocatedError, Question

logger = logging.getLogger(__name__)

_WEIGHTS = {"minor": 1.0, "major": 5.0, "critical": 25.0}
_LABELS = {"minor": "minor", "major": "major", "critical": "major"}
_MAX_PENALTY = 25.0
_MAX_INITIAL_FAILURES = 20
"""With this many failures and no usable answer, further requests would only cost money."""


class Judge(MeanMetric, ExplainingMetric):
    @dataclass(frozen=True, slots=True)
    class Options:
        model: str = ""
        url: str = ""
        """The endpoint's base URL. It is not in the signature, so that a pasted one sends text nowhere."""
        temperature: float = 0.0
        concurrency: int = 4
        max_tokens: int = 2048
        timeout: float = 600.0

    unsigned_options = ("url", "concurrency", "max_tokens", "timeout")
    signature_fields = ("prompt", "inputs", "nrefs", "lang")
    required_inputs = ("references or sources",)
    score_scale = _MAX_PENALTY
    higher_is_better = False
    decimals = 2
    can_run_on_cluster = False  # The key, the limit on requests and the saved answers belong to this machine.
    failure_cause = "the answer was refused, cut off or malformed. A rerun asks again"
    description = "MQM points for the errors that a language model lists, from 0 to 25; lower is better."

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._url = options.url or os.getenv("MTGAUGE_JUDGE_URL", "")
        _check_url(self._url)
        if not options.model:
            raise OptionError("judge has no default model. Name one, as in judge:model=NAME.")
        check_range("judge:temperature", options.temperature, 0, 2)
        check_range("judge:concurrency", options.concurrency, 1, 256)
        check_range("judge:max_tokens", options.max_tokens, 1, 1_000_000)
        check_range("judge:timeout", options.timeout, 1, 86_400)
        self.usage: Counter[str] = Counter()
        """This process's total `requests`, `prompt_tokens` and `completion_tokens`."""

    @property
    def uses_encoder(self) -> bool:
        return True  # So that the server does not queue quick metrics behind it.

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        languages = filter(None, (config.source, config.target if config.is_target_stated else None))
        return {"prompt": PROMPT_DIGEST, "inputs": format_inputs(config), "lang": "-".join(languages) or None}

    def find_unscorable_rows(self, segments: Segments) -> Mapping[int, str]:
        return {
            index: "there is neither a reference nor a source"
            for index, (source, references) in enumerate(
                zip(segments.sources, segments.references, strict=True)
            )
            if not "".join((source, *references)).strip()
        }

    def compute_scores(self, segments: Segments) -> FloatArray:
        return np.array([explanation.score for explanation in self.explain_segments(segments)])

    def explain_segments(self, segments: Segments) -> list[Explanation]:
        rows = zip(segments.hypotheses, segments.sources, segments.references, strict=True)
        questions = [Question(*texts, segments.config) for texts in rows]
        answers = self._collect_answers([question for question in questions if question.hypothesis.strip()])
        return [_build_explanation(question, answers.get(question)) for question in questions]

    def _collect_answers(self, questions: Sequence[Question]) -> dict[Question, list[LocatedError]]:
        """Return the saved and the new answers. A question whose answers were all unusable is absent."""
        options = self.options
        endpoint = Endpoint(
            self._url, options.model, options.temperature, options.max_tokens, options.timeout
        )
        failures: Counter[str] = Counter()

        def identify_request(question: Question) -> object:
            return self._url, options.model, options.temperature, PROMPT_DIGEST, question.format_message()

        def request_and_save(question: Question) -> None:
            errors = endpoint.request_errors(question)
            store.write_errors(identify_request(question), errors)
            answers[question] = errors

        with closing(endpoint), closing(AnswerStore()) as store:
            saved = {question: store.read_errors(identify_request(question)) for question in questions}
            answers = {question: errors for question, errors in saved.items() if errors is not None}
            saved_count, pool = len(answers), ThreadPoolExecutor(options.concurrency)
            try:
                futures = [pool.submit(request_and_save, item) for item in saved if saved[item] is None]
                with track_progress("Requests", len(futures)) as advance:
                    for future in as_completed(futures):
                        try:
                            future.result()
                        except UnusableAnswerError as error:
                            failures[str(error)] += 1
                        if not answers and failures.total() == _MAX_INITIAL_FAILURES:
                            raise ModelError(
                                f"judge got no usable answer for {_MAX_INITIAL_FAILURES} segments: "
                                f"{failures.most_common()[0][0]}. Use a model with structured output."
                            )
                        advance(1)
            finally:
                pool.shutdown(cancel_futures=True)  # It waits for the open requests, which are paid for.
                self._report_usage(endpoint.usage, saved_count)
        for cause, count in failures.most_common(3):
            logger.warning("judge has no answer for %d of %d segments: %s.", count, len(saved), cause)
        return answers

    def _report_usage(self, usage: Counter[str], saved_count: int) -> None:
        self.usage += usage
        logger.info(
            f"judge used {usage['prompt_tokens']:,} prompt tokens and {usage['completion_tokens']:,} "
            f"completion tokens in {usage['requests']:,} requests, and {saved_count:,} saved answers."
        )


def _check_url(url: str) -> None:
    """No message repeats `url`, which may hold a key."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable():
        raise OptionError(
            "judge needs the base URL of an OpenAI-compatible endpoint, and has no default. "
            "Give it as in judge:model=NAME:url=http://localhost:8080/v1, or set MTGAUGE_JUDGE_URL."
        )
    if "@" in parts.netloc or parts.query:
        raise OptionError(
            f"judge:url appears in results, so it cannot hold a user name or a query. "
            f"Put the key in {KEY_VARIABLE}."
        )


def _build_explanation(question: Question, errors: Sequence[LocatedError] | None) -> Explanation:
    if errors is None:
        return Explanation(math.nan if question.hypothesis.strip() else _MAX_PENALTY, None, ())
    marks = tuple(
        Mark(
            side,
            start,
            end,
            _LABELS[severity] if side == "hypothesis" else "untranslated",
            value=_WEIGHTS[severity],
        )
        for severity, side, start, end in errors
        if start < end
    )
    penalty = sum((_WEIGHTS[error.severity] for error in errors), 0.0)
    return Explanation(min(penalty, _MAX_PENALTY), question.get_reference_index(), marks)
