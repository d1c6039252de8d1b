"""Makes a metric of a plain function from segments to scores."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import ScoringConfig, Segment, Segments
from mtgauge.errors import ModelError, MtgaugeError
from mtgauge.metrics.base import MeanMetric, NoOptions, format_inputs

ScoreFunction = Callable[[list[Segment]], Iterable[float | None]]
_ATTRIBUTES = ("higher_is_better", "required_inputs", "score_scale", "decimals", "is_neural")
"""Those of `Metric` that a function may have too."""


class FunctionMetric(MeanMetric):
    signature_fields = ("inputs", "nrefs")
    required_inputs = ()

    def __init__(self, function: ScoreFunction, name: str) -> None:
        super().__init__(NoOptions())
        self._function, self._name = function, name
        summary = " ".join((function.__doc__ or "").strip().partition("\n\n")[0].split())
        vars(self).update({key: getattr(function, key) for key in _ATTRIBUTES if hasattr(function, key)})
        vars(self).update(description=summary)

    def __reduce__(self) -> Any:
        return type(self), (self._function, self._name)

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        return {"inputs": format_inputs(config) or None}

    def compute_scores(self, segments: Segments) -> FloatArray:
        arguments = list(
            map(Segment, segments.hypotheses, segments.sources, segments.references, strict=True)
        )
        try:
            scores = np.array(
                [np.nan if score is None else float(score) for score in self._function(arguments)]
            )
        except MtgaugeError:
            raise
        except Exception as error:
            raise ModelError(f"the metric {self._name} failed: {type(error).__name__}: {error}") from error
        if len(scores) != len(segments):
            raise ModelError(
                f"the metric {self._name} returned {len(scores):,} scores for {len(segments):,} segments. "
                "It must return one number, or None, per segment."
            )
        return np.where(np.isfinite(scores), scores, np.nan)
