"""BLEU (Papineni et al., 2002), with the smoothing methods of Chen and Cherry (2014)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import OptionError
from mtgauge.metrics.base import PairwiseMetric, check_range
from mtgauge.metrics.lexical import base
from mtgauge.metrics.lexical.base import Batch, LexicalMetric
from mtgauge.metrics.lexical.ngram_sets import NgramSets
from mtgauge.metrics.lexical.ngrams import count_clipped_matches, count_ngrams
from mtgauge.metrics.lexical.packing import PackedArray
from mtgauge.metrics.lexical.sacrebleu_tokenisers import SacrebleuTokeniser
from mtgauge.metrics.lexical.tokenisers import TOKENISERS, select_tokeniser

TokeniserName = Literal[
    "13a",
    "zh",
    "char",
    "none",
    "intl",
    "indic",
    "ja-mecab",
    "ko-mecab",
    "flores101",
    "flores200",
    "spBLEU-1K",
]
_SMOOTH_VALUES = {"floor": 0.1, "add-k": 1.0}


@dataclass(frozen=True, slots=True)
class BleuOptions:
    tokenize: TokeniserName | None = None
    """None selects the tokeniser by the target script."""
    lowercase: bool = False
    smooth: Literal["exp", "floor", "add-k", "none"] = "exp"
    smooth_value: float | None = None
    order: int = 4
    effective_order: Literal["segments", "yes", "no"] = "segments"
    """The level at which orders with no n-grams are skipped. sacreBLEU skips them for segments."""


class Bleu(LexicalMetric, PairwiseMetric[NgramSets]):
    """A row is the hypothesis length, the closest reference length, the matches and the n-gram totals."""

    Options = BleuOptions
    signature_fields = ("dictionary", "script", "nrefs")
    options: BleuOptions
    description = (
        "The overlap of word sequences with the reference, less a penalty for brevity; from 0 to 100, "
        "higher is better."
    )

    def __init__(self, options: BleuOptions) -> None:
        super().__init__(options)
        check_range("bleu:order", options.order, 1, base.MAX_ORDER)
        self._smooth_value = _SMOOTH_VALUES.get(options.smooth)
        if options.smooth_value is not None:
            if self._smooth_value is None:
                raise OptionError("bleu:smooth_value has no effect here. Add smooth=floor or smooth=add-k.")
            check_range("bleu:smooth_value", options.smooth_value, 0, 1000)
            self._smooth_value = options.smooth_value

    @cached_property
    def _sacrebleu_tokeniser(self) -> SacrebleuTokeniser | None:
        name = self.options.tokenize
        return None if name is None or name in (*TOKENISERS, "indic") else SacrebleuTokeniser(name)

    def load_models(self) -> None:
        _ = self._sacrebleu_tokeniser

    def _get_tokeniser_name(self, config: ScoringConfig) -> str:
        """Return the tokeniser that runs after any preprocessing."""
        name = self.options.tokenize
        if base.select_preprocessor(name, config):
            return "none"
        return select_tokeniser(config.script, "13a") if name is None or name == "indic" else name

    def _tokenise_texts(self, texts: Sequence[str], config: ScoringConfig) -> PackedArray:
        tokenise = self._sacrebleu_tokeniser or TOKENISERS[self._get_tokeniser_name(config)]
        preprocessor = base.select_preprocessor(self.options.tokenize, config)
        return tokenise(base.preprocess_texts(texts, self.options.lowercase, preprocessor))

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        name, tokeniser = self._get_tokeniser_name(config), self._sacrebleu_tokeniser
        return {
            "tokenize": self.options.tokenize or name,
            "script": config.script if self.options.tokenize == "indic" else None,
            "smooth_value": None if self._smooth_value is None else base.format_number(self._smooth_value),
            "dictionary": tokeniser.version if tokeniser and tokeniser.version != name else None,
        }

    def build_equivalent_signature(self, config: ScoringConfig) -> str | None:
        options, tokeniser = self.options, self._sacrebleu_tokeniser
        # sacreBLEU's signature has no field for the order or for preprocessing.
        if options.order != BleuOptions().order or base.select_preprocessor(options.tokenize, config):
            return None
        fields = {
            "case": "lc" if options.lowercase else "mixed",
            "eff": options.effective_order == "yes",
            "tok": tokeniser.version if tokeniser else self._get_tokeniser_name(config),
            "smooth": options.smooth + ("" if self._smooth_value is None else f"[{self._smooth_value:.2f}]"),
        }
        return base.build_sacrebleu_signature("BLEU", config, fields)

    def find_notices(self, segments: Segments, rows: FloatArray) -> list[Notice]:
        lines = [line for line, text in enumerate(segments.hypotheses, 1) if text.endswith(" .")]
        if len(lines) < 100 or self.options.tokenize == "none":
            return []
        message = "ends in a separate full stop; BLEU is comparable only on detokenised text"
        return [Notice("tokenised", message, lines=tuple(lines))]

    def find_system_notices(self, totals: FloatArray) -> list[Notice]:
        order = self.options.order
        # The effective order changes the score only if some order has no n-grams.
        if self.aggregate_statistics(totals) or not self._compute_bleu(totals, effective_order=True):
            return []
        message = (
            f"bleu is 0, as sacreBLEU's, because no hypothesis has {order} tokens and so there are no "
            f"{order}-grams. Use chrf, or bleu:effective_order=yes, on segments this short"
        )
        return [Notice("short-segments", message)]

    def compute_batch_statistics(self, batch: Batch, config: ScoringConfig) -> FloatArray:
        tokens, order = self._tokenise_texts(batch.texts, config), self.options.order
        lengths, reference_lengths = np.split(tokens.lengths, [len(batch)])
        differences = np.abs(reference_lengths - lengths[batch.reference_rows])
        closest = batch.select_references(differences, reference_lengths)
        hypotheses = np.arange(len(batch), dtype=np.int32)
        matches = count_clipped_matches(tokens, hypotheses, batch.reference_offsets, order)
        return np.column_stack([lengths, reference_lengths[closest], matches, count_ngrams(lengths, order)])

    def encode_texts(self, texts: Sequence[str], source: str, config: ScoringConfig) -> NgramSets:
        return NgramSets(self._tokenise_texts(texts, config), self.options.order)

    def score_pairs(self, encoding: NgramSets, hypothesis_indices: IndexArray) -> FloatArray:
        matches = encoding.count_matches(hypothesis_indices)
        lengths = np.broadcast_arrays(encoding.lengths[hypothesis_indices, None], encoding.lengths)
        ngrams = np.broadcast_to(encoding.ngram_counts[hypothesis_indices, None], matches.shape)
        return self.compute_segment_scores(np.dstack([*lengths, matches, ngrams]).astype(np.float64))

    def aggregate_statistics(self, totals: FloatArray) -> FloatArray:
        return self._compute_bleu(totals, effective_order=self.options.effective_order == "yes")

    def compute_segment_scores(self, rows: FloatArray) -> FloatArray:
        return self._compute_bleu(rows, effective_order=self.options.effective_order != "no")

    def _compute_bleu(self, totals: FloatArray, *, effective_order: bool) -> FloatArray:
        order, smooth, smooth_value = self.options.order, self.options.smooth, self._smooth_value or 0.0
        length, reference_length = totals[..., 0], totals[..., 1]
        matches, ngrams = totals[..., 2 : 2 + order], totals[..., 2 + order :]
        has_match = matches[..., 0] > 0
        if smooth == "add-k":
            added = smooth_value * (np.arange(order) > 0)
            matches, ngrams = matches + added, ngrams + added
        elif smooth == "floor":
            matches = np.where(matches > 0, matches, smooth_value)
        elif smooth == "exp":
            matches = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
        has_ngrams = ngrams > 0
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.where(has_ngrams, np.log(matches / ngrams), 0.0 if effective_order else -np.inf)
            mean_log = logs.sum(axis=-1) / (has_ngrams.sum(axis=-1) if effective_order else order)
            log_brevity_penalty = np.minimum(0.0, 1 - reference_length / length)
        return np.where(has_match, 100 * np.exp(mean_log + log_brevity_penalty), 0.0)
