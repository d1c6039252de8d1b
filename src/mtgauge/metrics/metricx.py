"""The `metricx` metric: MetricX-24's scores unchanged, with notices where they are unreliable."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import require_extra
from mtgauge.metrics.base import MeanMetric, format_inputs
from mtgauge.metrics.unreliable_rows import find_unreliable_rows
from mtgauge.models.devices import choose_device
from mtgauge.models.metricx.checkpoint import Checkpoint, find_checkpoint
from mtgauge.models.penalties import NON_TRANSLATION_PENALTY

with require_extra("metricx", "metricx"):
    from mtgauge.models.metricx.model import MAX_TOKENS, Model

_TOKENIZER_FILES = ("spiece.model", "tokenizer.json")


class MetricX(MeanMetric):
    """With several references, a segment's score is the mean over them."""

    @dataclass(frozen=True, slots=True)
    class Options:
        model: str = "google/metricx-24-hybrid-large-v2p6"
        tokenizer: str | None = None
        """By default the one in a `model` directory, or else mT5's."""
        precision: Literal["fp32", "bf16"] | None = None
        device: str = "auto"

    signature_fields = ("weights", "inputs", "nrefs")
    unsigned_options = ("device",)
    required_inputs = ("references or sources",)
    score_scale = NON_TRANSLATION_PENALTY
    higher_is_better = False
    decimals = 3
    description = "MetricX-24's estimate of the MQM error points, from 0 to 25; lower is better."
    is_neural = True

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._device, self._precision = choose_device(options.device, options.precision, ("fp32", "bf16"))

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return find_checkpoint(self.options.model)

    @cached_property
    def _model(self) -> Model:
        model = self.options.model
        has_tokenizer = any(Path(model, name).expanduser().is_file() for name in _TOKENIZER_FILES)
        tokenizer = self.options.tokenizer or (model if has_tokenizer else "google/mt5-xl")
        return Model(self._checkpoint, tokenizer, self._device, self._precision)

    def load_models(self) -> None:
        self._model.score_texts(["source: candidate:"])

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        weights = self._checkpoint.compute_digest()
        return {"precision": self._precision, "weights": weights, "inputs": format_inputs(config)}

    def compute_scores(self, segments: Segments) -> FloatArray:
        if not len(segments):
            return np.empty(0)
        segment_indices, texts = _build_inputs(segments)
        return np.bincount(segment_indices, self._model.score_texts(texts)) / np.bincount(segment_indices)

    def find_notices(self, segments: Segments, rows: FloatArray) -> list[Notice]:
        segment_indices, texts = _build_inputs(segments)
        sequences = zip(segment_indices, self._model.tokenise_texts(texts), strict=True)
        truncated = (index for index, tokens in sequences if len(tokens) > MAX_TOKENS)
        return find_unreliable_rows("MetricX", segments, truncated, MAX_TOKENS)


def _build_inputs(segments: Segments) -> tuple[list[int], list[str]]:
    """Return the segment index of each model input, and the inputs: one per reference that is not blank."""
    segment_indices, texts = [], []
    for index, hypothesis in enumerate(segments.hypotheses):
        suffixes = [f" reference: {text}" for text in segments.references[index] if text.strip()]
        for suffix in suffixes or [""]:
            texts.append(f"source: {segments.sources[index]} candidate: {hypothesis}{suffix}")
            segment_indices.append(index)
    return segment_indices, texts
