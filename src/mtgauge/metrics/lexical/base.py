"""The base class of the lexical metrics: parallel batches, and sacreBLEU's signature format."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import InputError
from mtgauge.metrics.base import Metric, format_option_value
from mtgauge.metrics.lexical.indic import Preprocessor, get_indic_preprocessor
from mtgauge.metrics.lexical.packing import IntArray, compute_offsets
from mtgauge.parallel import get_thread_count, map_in_parallel

SACREBLEU_VERSION = "2.6.0"
"""The sacreBLEU release whose scores these metrics reproduce."""
MAX_ORDER = 32
_MIN_BATCH_ROWS = 128
"""Below this, a thread costs more than it saves."""


@dataclass(frozen=True, slots=True)
class Batch:
    """The hypotheses of consecutive rows, then all their references, in one list for the tokeniser."""

    texts: list[str]
    reference_offsets: IntArray
    """Row `i` has the references `texts[reference_offsets[i]:reference_offsets[i + 1]]`."""

    def __len__(self) -> int:
        return len(self.reference_offsets) - 1

    @property
    def reference_rows(self) -> IntArray:
        """The row index of each reference."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.reference_offsets))

    @property
    def reference_indices(self) -> IntArray:
        """The index in `texts` of each reference."""
        return np.arange(len(self), len(self.texts), dtype=np.int32)

    def get_texts(self, lowercase: bool) -> list[str]:
        return preprocess_texts(self.texts, lowercase)

    def select_references(self, *keys: FloatArray | IntArray) -> IntArray:
        """Return, for each row, the index among all references of the first with the minimum `keys`."""
        first_indices = self.reference_offsets[:-1] - len(self)
        if len(keys[0]) == len(self):
            return first_indices
        return np.lexsort((*reversed(keys), self.reference_rows))[first_indices].astype(np.int32)


class LexicalMetric(Metric):
    score_scale = 100.0
    decimals = 2
    batch_size: ClassVar[int] = 1024

    @abstractmethod
    def compute_batch_statistics(self, batch: Batch, config: ScoringConfig) -> FloatArray:
        """Return one row of statistics per hypothesis. It must be thread-safe."""

    def compute_statistics(self, segments: Segments) -> FloatArray:
        return self.map_batches(self.compute_batch_statistics, segments)

    def map_batches(
        self, function: Callable[[Batch, ScoringConfig], NDArray[Any]], segments: Segments
    ) -> FloatArray:
        """Apply `function` to batches of `segments` on all cores, and concatenate the results."""
        if not all(segments.references):
            raise InputError("a segment has no reference. Give each hypothesis at least one.")

        # A test set with less than one full batch per core is split further, so that it uses all cores.
        min_batch_count = max(1, min(get_thread_count(), len(segments) // _MIN_BATCH_ROWS))
        batch_count = max(min_batch_count, math.ceil(len(segments) / self.batch_size))
        batch_size = max(1, math.ceil(len(segments) / batch_count))

        def process_batch(start: int) -> NDArray[Any]:
            rows = slice(start, start + batch_size)
            hypotheses, references = segments.hypotheses[rows], segments.references[rows]
            texts = [*hypotheses, *chain.from_iterable(references)]
            batch = Batch(texts, compute_offsets(references) + len(hypotheses))
            return function(batch, segments.config)

        starts = range(0, len(segments), batch_size)
        apply = map_in_parallel if len(starts) > 1 else map
        return np.concatenate(list(apply(process_batch, starts or [0])), dtype=np.float64)


def select_preprocessor(tokenize: str | None, config: ScoringConfig) -> Preprocessor | None:
    """Return None unless `tokenize` is indic and has rules for the target script."""
    return get_indic_preprocessor(config.script) if tokenize == "indic" else None


def preprocess_texts(
    texts: Sequence[str], lowercase: bool, preprocessor: Preprocessor | None = None
) -> list[str]:
    preprocessed = map(preprocessor, texts) if preprocessor else texts
    return list(map(str.lower, preprocessed) if lowercase else preprocessed)


def format_number(value: float) -> str:
    """Return the shortest decimal string that parses back to `value`."""
    return repr(float(value)).removesuffix(".0")


def build_sacrebleu_signature(name: str, config: ScoringConfig, fields: Mapping[str, object]) -> str:
    fields = {"nrefs": config.references, **fields, "version": SACREBLEU_VERSION}
    return "|".join([name, *(f"{key}:{format_option_value(value)}" for key, value in fields.items())])
