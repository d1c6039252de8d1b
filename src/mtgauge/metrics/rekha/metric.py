"""`rekha`, which implements the paper, and `rekha+`, which extends it."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.marks import Explanation
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import OptionError
from mtgauge.metrics.base import ExplainingMetric, MeanMetric, check_range
from mtgauge.metrics.rekha import formulas
from mtgauge.metrics.rekha.alignment import Alignment
from mtgauge.metrics.rekha.marks import build_marks
from mtgauge.metrics.rekha.paraphrases import match_compounds, match_gaps
from mtgauge.metrics.rekha.vectors import WordVectors, get_labse_vectors
from mtgauge.metrics.rekha.vocabulary import FOLDS, Vocabulary
from mtgauge.text.guards import get_guards
from mtgauge.text.language_data import compute_language_data_digest, read_language_data
from mtgauge.text.languages import parse_languages
from mtgauge.text.normalise import normalise_text
from mtgauge.text.scripts import UNSPACED_SCRIPTS
from mtgauge.text.stems import Stemmer, get_stemmer
from mtgauge.text.words import find_word_spans

MAX_REFERENCE_WORDS = 50_000
"""It bounds the size of a matching, as the edge weights of `match_remaining_words` require."""
MAX_ORDER = 16
_REVISION = 2
"""Increment when a code change alters scores."""
_BATCH_CHARACTERS = 1_000_000
"""Large enough to share the work on repeated words, and small enough to bound memory."""
_STEM_CREDIT = 0.8
_MAX_WORD_WEIGHT = 20

Pair = tuple[int, int]
"""A row index and the index of one of the row's references."""


@dataclass(frozen=True, slots=True)
class RekhaOptions:
    order: int | None = None
    weights: tuple[float, ...] | None = None
    threshold: float = 0.7
    stemmer: str = "auto"
    """`auto` for the target language's, `none`, or a language code."""
    vectors: str = "labse"
    """`labse`, `none`, or fastText vectors: a file, a hub repository, or `fasttext` for the target's."""
    cache: bool = False
    """Whether word vectors are stored on disk, from which the words can be recovered."""


@dataclass(frozen=True, slots=True)
class RekhaPlusOptions:
    alpha: float = 0.8
    """The weight of recall against precision."""
    word_order: float = 0.25
    length: float = 0.5
    paraphrase: float = 0.8
    """The cosine threshold for phrases. At 1, only compounds match."""
    threshold: float = 0.6
    stemmer: str = "auto"
    vectors: str = "labse"
    cache: bool = False


class _AligningMetric(MeanMetric, ExplainingMetric):
    """The base class of both metrics: signature, batching and selection of the best reference."""

    unsigned_options = ("cache",)
    signature_fields = ("lang", "stems", "model", "rules")
    options: RekhaOptions | RekhaPlusOptions

    def __init__(self, options: RekhaOptions | RekhaPlusOptions) -> None:
        super().__init__(options)
        check_range("rekha:threshold", options.threshold, 0, 1)
        self._get_stemmer_language(ScoringConfig())
        self._fasttext_vectors: dict[str | None, WordVectors] = {}

    @abstractmethod
    def _score_pairs(self, texts: Vocabulary, vectors: WordVectors | None) -> tuple[Alignment, FloatArray]:
        """Return the alignment of the pairs of texts, and each pair's score."""

    @property
    def uses_encoder(self) -> bool:
        return self.options.vectors.lower() == "labse"

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        stemmer, vectors = self._get_stemmer(config), self._get_vectors(config)
        guards = get_guards(config.target, config.script)
        spellings = read_language_data("spellings")
        return {
            "stemmer": self._get_stemmer_language(config) if stemmer else "none",
            "lang": f"{config.target or 'und'}-{config.script or 'Zyyy'}",
            "stems": stemmer and stemmer.identity,
            "model": vectors and vectors.identity,
            "rules": compute_language_data_digest(_REVISION, spellings, guards.identity),
        }

    def find_unscorable_rows(self, segments: Segments) -> Mapping[int, str]:
        causes = {row: _find_unscorable_cause(row) for row in set(segments.references)}
        return {index: cause for index, row in enumerate(segments.references) if (cause := causes[row])}

    def compute_scores(self, segments: Segments) -> FloatArray:
        best = np.zeros(len(segments))
        for pairs, _, scores in self._score_batches(segments):
            np.maximum.at(best, [row for row, _ in pairs], scores)
        return best

    def explain_segments(self, segments: Segments) -> list[Explanation]:
        explanations = [Explanation(0.0, None, ())] * len(segments)
        for pairs, alignment, scores in self._score_batches(segments):
            # In descending order of score, so that marks are built only for each row's best reference.
            for index in np.argsort(-scores, stable=True).tolist():
                (row, reference_index), score = pairs[index], float(scores[index])
                if explanations[row].reference is None or score > explanations[row].score:
                    reference = segments.references[row][reference_index]
                    marks = build_marks(alignment, index, segments.hypotheses[row], reference)
                    explanations[row] = Explanation(score, reference_index, marks)
        return explanations

    def find_notices(self, segments: Segments, rows: FloatArray) -> list[Notice]:
        config, is_auto = segments.config, self.options.stemmer.lower() == "auto"
        if config.target or not is_auto or config.script in {None, *UNSPACED_SCRIPTS}:
            return []
        message = (
            f"Rekha matched no words by stem, because several languages use this script ({config.script}). "
            "Name the target language with -l, or lang= in Python."
        )
        return [Notice("no-stemmer", message)]

    def load_models(self) -> None:
        # The file for vectors=fasttext depends on the target language, which is not known yet.
        vectors = None if self.options.vectors.lower() == "fasttext" else self._get_vectors(ScoringConfig())
        if vectors:
            vectors.load_models()

    def _score_batches(self, segments: Segments) -> Iterator[tuple[list[Pair], Alignment, FloatArray]]:
        config = segments.config
        stemmer, guards = self._get_stemmer(config), get_guards(config.target, config.script)
        for pairs in _batch_pairs(segments):
            texts = [segments.hypotheses[row] for row, _ in pairs]
            texts += [segments.references[row][index] for row, index in pairs]
            vocabulary = Vocabulary(texts, config.target, stemmer, guards)
            yield pairs, *self._score_pairs(vocabulary, self._get_vectors(config))

    def _get_stemmer_language(self, config: ScoringConfig) -> str | None:
        setting = self.options.stemmer.lower()
        if setting in ("auto", "none"):
            return config.target if setting == "auto" else None
        try:
            language = parse_languages(setting)[1].code
        except OptionError:
            language = None
        if not get_stemmer(language):
            raise OptionError(f"there is no stemmer for {setting!r}. Give auto, none, or a code such as hi.")
        return language

    def _get_stemmer(self, config: ScoringConfig) -> Stemmer | None:
        return get_stemmer(self._get_stemmer_language(config))

    def _get_vectors(self, config: ScoringConfig) -> WordVectors | None:
        setting = self.options.vectors.lower()
        if setting == "none":
            return None
        if setting == "labse":
            return get_labse_vectors(self.options.cache)
        language = config.target if setting == "fasttext" else None
        if language not in self._fasttext_vectors:
            from mtgauge.metrics.rekha.fasttext import FastTextVectors, locate_vectors

            self._fasttext_vectors[language] = FastTextVectors(locate_vectors(self.options.vectors, language))
        return self._fasttext_vectors[language]


class Rekha(_AligningMetric):
    Options = RekhaOptions
    options: RekhaOptions
    description = (
        "How many words match the reference exactly, by stem or by meaning; from 0 to 1, higher is better."
    )

    def __init__(self, options: RekhaOptions) -> None:
        order = len(options.weights or range(4)) if options.order is None else options.order
        check_range("rekha:order", order, 1, MAX_ORDER)
        self.weights = options.weights or (round(1 / order, 4),) * order
        if len(self.weights) != order or min(self.weights) < 0 or not 0 < sum(self.weights) < np.inf:
            raise OptionError(
                f"rekha:weights needs {order} numbers, one for each order, none negative and not all 0, "
                "as in weights=0.4/0.3/0.2/0.1."
            )
        super().__init__(replace(options, order=order, weights=self.weights))

    def _score_pairs(self, texts: Vocabulary, vectors: WordVectors | None) -> tuple[Alignment, FloatArray]:
        alignment = Alignment.from_exact_matches(texts, len(self.weights))
        alignment.match_remaining_words(vectors, self.options.threshold)
        return alignment, formulas.compute_rekha(alignment, self.weights)


class RekhaPlus(_AligningMetric):
    Options = RekhaPlusOptions
    options: RekhaPlusOptions
    description = (
        "How many words match the reference exactly, by stem, by meaning or by paraphrase; from 0 to 1, "
        "higher is better."
    )

    def __init__(self, options: RekhaPlusOptions) -> None:
        super().__init__(options)
        for name in ("alpha", "word_order", "length", "paraphrase"):
            check_range(f"rekha+:{name}", getattr(options, name), 0, 1)

    def _score_pairs(self, texts: Vocabulary, vectors: WordVectors | None) -> tuple[Alignment, FloatArray]:
        options = self.options
        # Long words tend to be content words or, in agglutinating languages, several morphemes.
        word_weights = np.array([min(len(word), _MAX_WORD_WEIGHT) for word in texts.words], np.int32)
        alignment = Alignment.from_exact_matches(texts, 4)
        match_compounds(alignment, _STEM_CREDIT)
        alignment.match_remaining_words(vectors, options.threshold, word_weights, _STEM_CREDIT)
        if vectors and options.paraphrase < 1:
            match_gaps(alignment, vectors, options.paraphrase)
        return alignment, formulas.compute_rekha_plus(
            alignment, word_weights, options.alpha, options.word_order, options.length
        )


def _find_unscorable_cause(references: Sequence[str]) -> str | None:
    if not any(map(normalise_text, references)):
        return "there is no reference to compare with"
    # Normalisation turns one character into at most four words.
    long_texts = (normalise_text(text, FOLDS) for text in references if 4 * len(text) > MAX_REFERENCE_WORDS)
    if any(len(find_word_spans(text)) > MAX_REFERENCE_WORDS for text in long_texts):
        return f"the reference has more than {MAX_REFERENCE_WORDS:,} words; put one paragraph on each line"
    return None


def _batch_pairs(segments: Segments) -> Iterator[list[Pair]]:
    """Yield batches of pairs. One row's references may span several batches."""
    pairs, character_count = [], 0
    for row, hypothesis in enumerate(segments.hypotheses):
        for reference_index, reference in enumerate(segments.references[row]):
            pairs.append((row, reference_index))
            character_count += len(hypothesis) + len(reference) + 1
            if character_count >= _BATCH_CHARACTERS:
                yield pairs
                pairs, character_count = [], 0
    if pairs:
        yield pairs
