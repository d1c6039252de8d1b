"""The word alignment of hypotheses with references, and the stage of each match."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from mtgauge.data.arrays import FloatArray
from mtgauge.metrics.lexical.packing import IntArray, PackedArray
from mtgauge.metrics.rekha.matching import COSINE_SCALE, match_exact_words, match_remaining_words
from mtgauge.metrics.rekha.vectors import WordVectors
from mtgauge.metrics.rekha.vocabulary import Vocabulary
from mtgauge.text.words import is_embeddable


class Stage(IntEnum):
    UNMATCHED = 0
    EXACT = 1
    STEM = 2
    EMBEDDING = 3
    PARAPHRASE = 4


@dataclass(slots=True)
class Alignment:
    """The alignment of a batch: all hypotheses, then their references. Arrays have one entry per word."""

    vocabulary: Vocabulary
    partners: IntArray
    """The partner's position in these arrays, or -1. Within a phrase, that of the partner's first word."""
    stages: NDArray[np.int8]
    orders: IntArray
    """For an exact match, the order of the n-gram that it was part of."""
    similarities: FloatArray
    text_indices: IntArray
    """The index of the text that contains each word."""
    phrase_ends: dict[int, int] = field(default_factory=dict)
    """The end position of each matched phrase, by its start position."""

    @classmethod
    def from_exact_matches(cls, vocabulary: Vocabulary, order: int) -> Alignment:
        texts = vocabulary.texts
        keys = PackedArray(vocabulary.keys[texts.symbols], texts.offsets)
        partners, orders = match_exact_words(keys, order)
        stages = (partners >= 0).astype(np.int8)
        text_indices = np.repeat(np.arange(len(texts), dtype=np.int32), texts.lengths)
        return cls(vocabulary, partners, stages, orders, stages.astype(np.float64), text_indices)

    @property
    def pair_count(self) -> int:
        return len(self.vocabulary.texts) // 2

    def sum_by_text(self, values: NDArray[np.generic]) -> tuple[FloatArray, FloatArray]:
        """Return the sums of the per-word `values` for each hypothesis, and for each reference."""
        totals = np.bincount(self.text_indices, values.astype(float), 2 * self.pair_count).astype(float)
        return totals[: self.pair_count], totals[self.pair_count :]

    def match_remaining_words(
        self,
        vectors: WordVectors | None,
        threshold: float,
        word_weights: IntArray | None = None,
        stem_credit: float = 0,
    ) -> None:
        """Run the stem and embedding stages as one matching, so that neither blocks the other."""
        vocabulary, unmatched = self.vocabulary, self.partners < 0
        rows, table = np.full(len(vocabulary.words), -1, np.int32), np.zeros((0, 0), np.int8)
        if vectors and (candidates := self._list_candidate_words()):
            rows[candidates] = np.arange(len(candidates))
            table = vectors.get_vectors([vocabulary.words[word] for word in candidates])
        similarities = match_remaining_words(
            vocabulary, self.partners, rows, table, threshold, word_weights, stem_credit
        )
        matched = np.flatnonzero(unmatched & (self.partners >= 0))
        stems = vocabulary.stems[vocabulary.texts.symbols]
        is_same_stem = stems[matched] == stems[self.partners[matched]]
        self.stages[matched] = np.where(is_same_stem, Stage.STEM, Stage.EMBEDDING)
        self.similarities[matched] = similarities[matched] / COSINE_SCALE

    def match_phrases(self, hypothesis: range, reference: range, similarity: float) -> None:
        for phrase, partner in (hypothesis, reference), (reference, hypothesis):
            words = slice(phrase.start, phrase.stop)
            self.partners[words], self.similarities[words] = partner.start, similarity
            self.stages[words] = Stage.PARAPHRASE
            self.phrase_ends[phrase.start] = phrase.stop

    def _list_candidate_words(self) -> list[int]:
        """Return the ids of the unmatched words whose other text has an unmatched word of the same kind."""
        vocabulary, unmatched = self.vocabulary, np.flatnonzero(self.partners < 0)
        words, text_indices = vocabulary.texts.symbols[unmatched], self.text_indices[unmatched]
        pairs = (text_indices % self.pair_count).astype(np.int64)
        groups = pairs * len(vocabulary.words) + vocabulary.kinds[words]
        in_hypothesis = text_indices < self.pair_count
        shared = np.intersect1d(groups[in_hypothesis], groups[~in_hypothesis])
        candidates = np.flatnonzero(np.bincount(words[np.isin(groups, shared)]))
        return [word for word in candidates.tolist() if is_embeddable(vocabulary.words[word])]
