"""chrF (Popović, 2015) and chrF++ (Popović, 2017)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.data.segments import ScoringConfig
from mtgauge.errors import OptionError
from mtgauge.metrics.base import PairwiseMetric, check_range
from mtgauge.metrics.lexical import base, tokenisers
from mtgauge.metrics.lexical.base import Batch, LexicalMetric, format_number
from mtgauge.metrics.lexical.ngram_sets import NgramSets
from mtgauge.metrics.lexical.ngrams import count_clipped_matches, count_ngrams
from mtgauge.metrics.lexical.packing import IntArray, PackedArray, pack_text

_EPSILON = 1e-16


@dataclass(frozen=True, slots=True)
class ChrfOptions:
    char_order: int = 6
    word_order: int = 0
    beta: float = 2.0
    lowercase: bool = False
    whitespace: bool = False
    """Whether spaces count as characters."""
    eps_smoothing: bool = False
    """Average F-scores over all orders, as chrF++.py does, instead of precisions and recalls."""
    tokenize: Literal["none", "indic"] | None = None


@dataclass(frozen=True, slots=True)
class ChrfPlusPlusOptions(ChrfOptions):
    word_order: int = 2


class Chrf(LexicalMetric, PairwiseMetric[list[NgramSets]]):
    """Per order, a row has the n-gram counts of the hypothesis and the best reference, and the matches."""

    Options = ChrfOptions
    signature_fields = ("script", "nrefs")
    options: ChrfOptions
    description = (
        "The overlap of character sequences (and of words, in chrF++) with the reference; from 0 to 100, "
        "higher is better."
    )

    def __init__(self, options: ChrfOptions) -> None:
        super().__init__(options)
        check_range("chrf:char_order", options.char_order, 0, base.MAX_ORDER)
        check_range("chrf:word_order", options.word_order, 0, base.MAX_ORDER)
        check_range("chrf:beta", options.beta, 0, 1000)
        if not options.char_order + options.word_order:
            raise OptionError("chrf has nothing to count. Set char_order or word_order to 1 or more.")

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        script = config.script if self.options.tokenize == "indic" else None
        return {"beta": format_number(self.options.beta), "script": script}

    def build_equivalent_signature(self, config: ScoringConfig) -> str | None:
        options = self.options
        if base.select_preprocessor(options.tokenize, config):
            return None
        fields = {
            "case": "lc" if options.lowercase else "mixed",
            "eff": not options.eps_smoothing,
            "nc": options.char_order,
            "nw": options.word_order,
            "space": options.whitespace,
        }
        name = f"chrF{format_number(options.beta)}{'+' * options.word_order}"
        return base.build_sacrebleu_signature(name, config, fields)

    def _tokenise_texts(self, texts: Sequence[str], config: ScoringConfig) -> list[tuple[PackedArray, int]]:
        """Return the characters and the words, each with its order, unless that is 0."""
        options = self.options
        texts = base.preprocess_texts(
            texts, options.lowercase, base.select_preprocessor(options.tokenize, config)
        )
        units = (
            (pack_text if options.whitespace else tokenisers.tokenise_characters, options.char_order),
            (tokenisers.tokenise_chrf_words, options.word_order),
        )
        return [(tokenise(texts), order) for tokenise, order in units if order]

    def compute_batch_statistics(self, batch: Batch, config: ScoringConfig) -> FloatArray:
        units = self._tokenise_texts(batch.texts, config)
        counts = [_count_pair_ngrams(tokens, batch, order) for tokens, order in units]
        pairs = np.hstack(counts, dtype=np.float64)
        if len(pairs) == len(batch):
            return pairs
        return pairs[batch.select_references(-self.aggregate_statistics(pairs))]

    def encode_texts(self, texts: Sequence[str], source: str, config: ScoringConfig) -> list[NgramSets]:
        return [NgramSets(tokens, order) for tokens, order in self._tokenise_texts(texts, config)]

    def score_pairs(self, encoding: list[NgramSets], hypothesis_indices: IndexArray) -> FloatArray:
        unit_matches = [np.moveaxis(unit.count_matches(hypothesis_indices), -1, 0) for unit in encoding]
        counts = np.vstack([unit.ngram_counts.T for unit in encoding], dtype=np.float64)
        matches = np.vstack(unit_matches, dtype=np.float64)
        ngrams = counts[:, hypothesis_indices, None] * (counts[:, None] > 0)
        return self._compute_chrf(ngrams, counts[:, None], matches)

    def aggregate_statistics(self, totals: FloatArray) -> FloatArray:
        return self._compute_chrf(*(np.moveaxis(totals[..., i::3], -1, 0) for i in range(3)))

    def _compute_chrf(
        self, ngrams: FloatArray, reference_ngrams: FloatArray, matches: FloatArray
    ) -> FloatArray:
        """The first axis is the order. The counts of n-grams broadcast to the shape of `matches`."""
        # Sum in sacreBLEU's order, because rounding in the last bit can decide the best reference.
        if self.options.eps_smoothing:
            precisions = _safe_divide(matches, ngrams, _EPSILON)
            recalls = _safe_divide(matches, reference_ngrams, _EPSILON)
            return 100 * np.asarray(sum(self._compute_f_score(precisions, recalls, _EPSILON))) / len(matches)
        orders = np.sum((ngrams > 0) & (reference_ngrams > 0), axis=0, dtype=np.float64)
        precision = _safe_divide(np.asarray(sum(_safe_divide(matches, ngrams)), float), orders)
        recall = _safe_divide(np.asarray(sum(_safe_divide(matches, reference_ngrams)), float), orders)
        return 100 * self._compute_f_score(precision, recall)

    def _compute_f_score(self, precision: FloatArray, recall: FloatArray, default: float = 0) -> FloatArray:
        weight = self.options.beta**2
        return _safe_divide((1 + weight) * precision * recall, weight * precision + recall, default)


class ChrfPlusPlus(Chrf):
    Options = ChrfPlusPlusOptions


def _count_pair_ngrams(tokens: PackedArray, batch: Batch, order: int) -> IntArray:
    """Return the row of counts for each reference against its hypothesis."""
    rows, lengths = batch.reference_rows, tokens.lengths
    bounds = np.arange(len(batch), len(tokens) + 1, dtype=np.int32)
    matches = count_clipped_matches(tokens, rows, bounds, order)
    reference_ngrams = count_ngrams(lengths[len(batch) :], order)
    # sacreBLEU ignores a hypothesis's n-grams of an order that the reference is too short to have.
    ngrams = count_ngrams(lengths[rows], order) * (reference_ngrams > 0)
    return np.stack([ngrams, reference_ngrams, matches], axis=-1).reshape(len(rows), 3 * order)


def _safe_divide(dividend: FloatArray, divisor: FloatArray, default: float = 0) -> FloatArray:
    return np.divide(dividend, divisor, out=np.full(np.shape(dividend), default, float), where=divisor > 0)
