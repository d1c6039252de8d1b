"""The `mre` metric, for the bundled models and for any that `mtgauge train` wrote."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.findings import Translation
from mtgauge.data.marks import Explanation, Mark
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import UnsupportedTextError
from mtgauge.metrics.base import ExplainingMetric, MeanMetric, format_inputs
from mtgauge.models.directory import open_model_directory
from mtgauge.models.runtime import Runtime, open_runtime
from mtgauge.text.normalise import Fold, map_to_original_spans, normalise_text

_VERSION = "1"
"""Increment when the same weights would give other scores."""


class Mre(MeanMetric, ExplainingMetric):
    @dataclass(frozen=True, slots=True)
    class Options:
        model: str = "bundled"
        """bundled, fast or aligned; a model directory; or a name on the Hugging Face hub."""
        precision: Literal["int8", "fp32", "bf16"] | None = None
        device: str = "auto"
        cache: bool = False
        """Whether an aligned model keeps encoded references on disk. The text can be recovered from them."""

    signature_fields = ("weights", "inputs", "nrefs", "lang", "rules", "version")
    unsigned_options = ("device", "cache")
    required_inputs = ("references or sources",)
    is_neural = True
    description = (
        "A learned estimate of how people would rate the translation, less penalties for faults that rules "
        "find; from 0 to 1, higher is better."
    )

    @functools.cached_property
    def _runtime(self) -> Runtime:
        options = self.options
        return open_runtime(
            open_model_directory(options.model), options.device, options.precision, options.cache
        )

    def load_models(self) -> None:
        self.compute_scores(Segments(["Hallo."], [("Hallo!",)], ["Hello."], ScoringConfig(has_sources=True)))

    def can_mark_words(self) -> bool:
        return self._runtime.can_mark_words

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, str]:
        return {
            "precision": self._runtime.precision,
            "weights": self._runtime.directory.digest,
            "inputs": format_inputs(config),
            **self._runtime.get_signature_fields(config),
            "version": _VERSION,
        }

    def find_unscorable_rows(self, segments: Segments) -> Mapping[int, str]:
        causes = {}
        for index, rows in enumerate(_expand_references(segments, self._runtime.folds)):
            if not rows:
                causes[index] = "there is neither a reference nor a source"
            elif cause := next(filter(None, map(self._runtime.find_unreadable_cause, rows.values())), None):
                causes[index] = cause
        return causes

    def compute_scores(self, segments: Segments) -> FloatArray:
        results = self._map_rows(self._runtime.score_rows, segments)
        return np.array([max(scores.values(), default=0.0) for scores in results])

    def explain_segments(self, segments: Segments) -> list[Explanation]:
        explanations = []
        for index, results in enumerate(self._map_rows(self._runtime.mark_rows, segments)):
            best = Explanation(0.0, None, ())
            for reference_index, (score, marks) in results.items():
                if score > best.score:
                    texts = {
                        "hypothesis": segments.hypotheses[index],
                        "reference": ""
                        if reference_index is None
                        else segments.references[index][reference_index],
                        "source": segments.sources[index],
                    }
                    best = Explanation(
                        score, reference_index, _map_to_original(marks, texts, self._runtime.folds)
                    )
            explanations.append(best)
        return explanations

    def _map_rows[T](
        self, function: Callable[[Sequence[Translation]], Sequence[T]], segments: Segments
    ) -> list[dict[int | None, T]]:
        """Return each segment's results by reference index. A segment with no hypothesis has none."""
        expanded = _expand_references(segments, self._runtime.folds)
        distinct = list(dict.fromkeys(row for rows in expanded for row in rows.values() if row.hypothesis))
        if cause := next(filter(None, map(self._runtime.find_unreadable_cause, distinct)), None):
            raise UnsupportedTextError(f"mre cannot read the text: {cause}. Use chrf or rekha.")
        results = dict(zip(distinct, function(distinct), strict=True))
        return [{index: results[row] for index, row in rows.items() if row.hypothesis} for rows in expanded]


def _expand_references(segments: Segments, folds: Sequence[Fold]) -> list[dict[int | None, Translation]]:
    """Return each segment's normalised rows by reference index, which is None for a source alone."""
    normalise = functools.cache(functools.partial(normalise_text, folds=folds))
    codes = segments.inline_codes or [None] * len(segments)
    units = segments.units or [None] * len(segments)
    expanded = []
    for index in range(len(segments)):
        hypothesis, source = normalise(segments.hypotheses[index]), normalise(segments.sources[index])
        row = Translation(hypothesis, source, "", segments.config, codes[index])
        if unit := units[index]:
            row = replace(row, plural_form=unit.plural_form, flags=unit.flags)
        references = enumerate(map(normalise, segments.references[index]))
        rows: dict[int | None, Translation] = {
            i: replace(row, reference=text) for i, text in references if text
        }
        expanded.append(rows or ({None: row} if source else {}))
    return expanded


def _map_to_original(
    marks: Sequence[Mark], texts: Mapping[str, str], folds: Sequence[Fold]
) -> tuple[Mark, ...]:
    mapped = []
    for side, text in texts.items():
        if side_marks := [mark for mark in marks if mark.side == side]:
            spans = map_to_original_spans(text, [(mark.start, mark.end) for mark in side_marks], folds)
            mapped += [replace(mark, start=a, end=b) for mark, (a, b) in zip(side_marks, spans, strict=True)]
    return tuple(mapped)
