"""Requests to the endpoint that the user gave, and to no other address."""

import os
import threading
from collections import Counter
from typing import Any, cast
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, Field, ValidationError

from mtgauge.errors import ModelError, OptionError
from mtgauge.metrics.judge.prompt import ANSWER_SCHEMA, PREFIX_MESSAGES, LocatedError, Question

KEY_VARIABLE = "MTGAUGE_JUDGE_KEY"
ATTEMPT_COUNT = 3
_TRANSPORT_RETRY_COUNT = 6
"""After status 429 or 5xx, or a lost connection. The client waits as long as Retry-After says."""
_RETRY_TEMPERATURE = 0.5
"""At temperature 0, a repeated request would get the same unusable answer."""
_MAX_MESSAGE_CHARACTERS = 300
_SEGMENT_STATUSES = 400, 413, 422
"""These may concern one segment, such as its length or a content filter. Others concern the whole run."""


class UnusableAnswerError(Exception):
    """One segment got no usable answer. The message is the cause."""


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Completion(BaseModel):
    """The client validates no response, and compatible servers omit fields that its types require."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Endpoint:
    """Several threads may ask at once."""

    def __init__(self, url: str, model: str, temperature: float, max_tokens: int, timeout: float) -> None:
        self._url, self._model, self._temperature, self._max_tokens = url, model, temperature, max_tokens
        host = urlsplit(url).hostname or ""
        is_openai = host == "api.openai.com"
        self._key = (os.getenv(KEY_VARIABLE) or (is_openai and os.getenv("OPENAI_API_KEY")) or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise OptionError(f"the API key has a character that no key has. Set {KEY_VARIABLE} again.")
        account_headers = () if is_openai else ("OpenAI-Organization", "OpenAI-Project")
        is_loopback = host in ("localhost", "::1") or host.startswith("127.")
        self._client = openai.OpenAI(
            base_url=url,
            api_key=self._key or "none",  # The client would otherwise send OPENAI_API_KEY to any host.
            default_headers=dict.fromkeys(account_headers, openai.omit),
            timeout=openai.Timeout(timeout, connect=10),
            max_retries=_TRANSPORT_RETRY_COUNT,
            # A redirect, or a proxy for a local server, would send the text to another address.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_loopback),
        )
        self.usage: Counter[str] = Counter()
        self._usage_lock = threading.Lock()

    def request_errors(self, question: Question) -> list[LocatedError]:
        """Raise UnusableAnswerError if every attempt fails, and ModelError if no segment could succeed."""
        max_tokens, temperature = self._max_tokens, self._temperature
        for _ in range(ATTEMPT_COUNT):
            try:
                choice = self._request_completion(question, max_tokens, temperature)
                if choice.message.refusal or choice.finish_reason == "content_filter":
                    cause = "the model refused to answer"
                elif choice.finish_reason == "length":
                    cause = f"the answer was cut off at max_tokens={max_tokens}"
                    max_tokens *= 2
                else:
                    return question.parse_answer(choice.message.content or "")
            except ValidationError:
                cause = "the answer does not follow the JSON schema"
            temperature = max(temperature, _RETRY_TEMPERATURE)
        raise UnusableAnswerError(cause)

    def close(self) -> None:
        self._client.close()

    def _request_completion(self, question: Question, max_tokens: int, temperature: float) -> _Choice:
        # `from None` below: the client's exceptions hold the request, whose headers hold the key.
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model,
                messages=cast(
                    Any, [*PREFIX_MESSAGES, {"role": "user", "content": question.format_message()}]
                ),
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "mqm_errors", "schema": ANSWER_SCHEMA, "strict": True},
                },
                temperature=temperature,
                max_completion_tokens=max_tokens,
            )
        except openai.APIStatusError as error:
            detail = error.body.get("message") if isinstance(error.body, dict) else error.body
            cause = f"status {error.status_code} ({self._redact_key(detail or error.response.reason_phrase)})"
            if error.status_code in _SEGMENT_STATUSES:
                raise UnusableAnswerError(f"the endpoint answered with {cause}") from None
            remedy = "Check url= and model=, or try later"
            if error.status_code in (401, 403):
                remedy = f"Set {KEY_VARIABLE} to a key for this endpoint"
            elif error.status_code == 429:
                remedy = "Lower concurrency=, or try later"
            raise self._make_error(f"answered with {cause}", remedy) from None
        except openai.APIConnectionError as error:
            cause = self._redact_key(error.__cause__ or error)
            raise self._make_error(f"did not answer ({cause})", "Check url= and timeout=") from None
        completion = _Completion.model_validate_json(response.http_response.content)
        with self._usage_lock:
            self.usage.update(dict(completion.usage or ()), requests=1)
        return completion.choices[0]

    def _make_error(self, cause: str, remedy: str) -> ModelError:
        return ModelError(f"judge: {self._url} {cause}. {remedy}; a rerun skips the finished segments.")

    def _redact_key(self, message: object) -> str:
        text = str(message).replace(self._key, "[key]") if self._key else str(message)
        return " ".join(text.split())[:_MAX_MESSAGE_CHARACTERS]
