"""The `comet` metric: Unbabel COMET's scores unchanged, with notices where they are unreliable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.encoders.bert import States
from mtgauge.encoders.bert_weights import Precision
from mtgauge.metrics.base import Input, MeanMetric, PairwiseMetric
from mtgauge.metrics.unreliable_rows import find_unreliable_rows
from mtgauge.models.comet.model import Model, Row, open_model
from mtgauge.models.scripts import XLM_R, find_unknown_script


@dataclass(frozen=True, slots=True)
class CometOptions:
    model: str = "Unbabel/wmt22-comet-da"
    precision: Precision = "fp32"


class Comet(MeanMetric, PairwiseMetric[States]):
    """With several references, a segment's score is the mean over them."""

    Options = CometOptions
    options: CometOptions
    signature_fields = ("weights", "inputs", "nrefs")
    is_neural = True
    description = (
        "The quality that a COMET model predicts from meaning, usually from 0 to 1; higher is better."
    )

    @cached_property
    def _model(self) -> Model:
        return open_model(self.options.model, self.options.precision)

    def load_models(self) -> None:
        self._model.score_rows([("", *("" for _ in self._model.settings.inputs))])

    def _list_inputs(self, config: ScoringConfig) -> list[str]:
        is_available = {"src": config.has_sources, "ref": config.references > 0}
        return [name for name in self._model.settings.inputs if is_available[name]]

    @cached_property
    def required_inputs(self) -> tuple[Input, ...]:  # type: ignore[override]
        settings = self._model.settings
        if settings.kind == "unified_metric" and len(settings.inputs) == 2:
            return ("references or sources",)
        return tuple("sources" if name == "src" else "references" for name in settings.inputs)

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        inputs = self._list_inputs(config)
        return {
            "weights": self._model.settings.identity,
            "inputs": "+".join(inputs),
            "nrefs": config.references if "ref" in inputs else None,
        }

    def find_unscorable_rows(self, segments: Segments) -> Mapping[int, str]:
        """Report an unknown script in any reference or, if the model reads no reference, in the source."""
        rows = segments.references if "ref" in self._list_inputs(segments.config) else zip(segments.sources)
        return {
            index: f"COMET's encoder has no tokens for the {script} script"
            for index, texts in enumerate(rows)
            for text in texts
            if (script := find_unknown_script(text, XLM_R))
        }

    def compute_scores(self, segments: Segments) -> FloatArray:
        if not len(segments):
            return np.empty(0)
        segment_indices, rows = self._build_rows(segments)
        return np.bincount(segment_indices, self._model.score_rows(rows)) / np.bincount(segment_indices)

    def can_score_pairs(self) -> bool:
        settings = self._model.settings
        return settings.kind != "unified_metric" and "ref" in settings.inputs

    def encode_texts(self, texts: Sequence[str], source: str, config: ScoringConfig) -> States:
        """Return the embedding of `source`, then those of `texts`."""
        return self._model.embed_texts([source, *texts])

    def score_pairs(self, encoding: States, hypothesis_indices: IndexArray) -> FloatArray:
        hypotheses, references = np.meshgrid(hypothesis_indices + 1, range(1, len(encoding)), indexing="ij")
        indices = np.stack([hypotheses, np.zeros_like(hypotheses), references], axis=-1)
        return self._model.score_embeddings(encoding, indices.reshape(-1, 3)).reshape(hypotheses.shape)

    def find_notices(self, segments: Segments, rows: FloatArray) -> list[Notice]:
        segment_indices, model_rows = self._build_rows(segments)
        truncated = compress(segment_indices, self._model.is_truncated(model_rows))
        return find_unreliable_rows("COMET", segments, truncated, self._model.settings.window)

    def _build_rows(self, segments: Segments) -> tuple[list[int], list[Row]]:
        """Return the segment index of each model input, and the inputs: one per reference that is read."""
        inputs = self._list_inputs(segments.config)
        segment_indices: list[int] = []
        rows: list[Row] = []
        for index, hypothesis in enumerate(segments.hypotheses):
            texts = (hypothesis, segments.sources[index]) if "src" in inputs else (hypothesis,)
            for reference in zip(segments.references[index]) if "ref" in inputs else [()]:
                rows.append(texts + reference)
                segment_indices.append(index)
        return segment_indices, rows
