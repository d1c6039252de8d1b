"""The base class of TER and WER: edits as a percentage of the reference length."""

from abc import abstractmethod
from itertools import starmap

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import ScoringConfig
from mtgauge.metrics.lexical.base import Batch, LexicalMetric
from mtgauge.metrics.lexical.packing import IntArray, PackedArray


class EditRate(LexicalMetric):
    """A row is the minimum edit count over the references, and the references' mean length."""

    higher_is_better = False

    @abstractmethod
    def tokenise_texts(self, batch: Batch, config: ScoringConfig) -> PackedArray:
        """Return the token ids of `batch.texts`."""

    def count_edits(self, words: PackedArray, hypotheses: IntArray, references: IntArray) -> IntArray:
        """Return the edit count of each pair of indices into `words`. The default is Levenshtein's."""
        from rapidfuzz.distance import Levenshtein

        pairs = zip(words.to_lists(hypotheses), words.to_lists(references), strict=True)
        return np.fromiter(starmap(Levenshtein.distance, pairs), np.int32)

    def compute_batch_statistics(self, batch: Batch, config: ScoringConfig) -> FloatArray:
        words = self.tokenise_texts(batch, config)
        edits = self.count_edits(words, batch.reference_rows, batch.reference_indices)
        mean_lengths = np.diff(words.offsets[batch.reference_offsets]) / np.diff(batch.reference_offsets)
        return np.column_stack([edits[batch.select_references(edits)], mean_lengths])

    def aggregate_statistics(self, totals: FloatArray) -> FloatArray:
        edits, length = totals[..., 0], totals[..., 1]
        # With a reference length of 0, any edit gives 100.
        return 100 * np.divide(edits, length, out=np.array(edits > 0, np.float64), where=length > 0)
