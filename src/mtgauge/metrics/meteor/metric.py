"""The `meteor` metric: NLTK's `meteor_score` of each segment, and their mean for a corpus."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import require_extra
from mtgauge.metrics.base import MeanMetric, check_range
from mtgauge.metrics.meteor.wordnet import WORDNET_VERSION, WordNet, find_wordnet_directory
from mtgauge.text.scripts import UNSPACED_SCRIPTS

_CACHED_WORDS = 100_000

_Words = dict[int, str]
"""The unmatched words of a text, by ascending index."""


@dataclass(frozen=True, slots=True)
class MeteorOptions:
    tokenize: Literal["nltk", "none", "char"] | None = None
    """None selects `char` for a script without spaces, and otherwise `nltk`."""
    alpha: float = 0.9
    """The weight of recall."""
    beta: float = 3.0
    """The exponent of the fragmentation penalty."""
    gamma: float = 0.5
    """The maximum of the fragmentation penalty."""

    def __post_init__(self) -> None:
        check_range("meteor:alpha", self.alpha, 0, 1)
        check_range("meteor:beta", self.beta, 0, 100)
        check_range("meteor:gamma", self.gamma, 0, 1)


class _Resources(NamedTuple):
    tokenise: Callable[[str], list[str]]
    stem_word: Callable[[str], str]
    find_synonyms: Callable[[str], frozenset[str]]


class Meteor(MeanMetric):
    Options = MeteorOptions
    options: MeteorOptions
    description = (
        "Words shared with the reference, also by English stem or synonym, less a penalty for their order; "
        "from 0 to 1."
    )
    signature_fields = ("nrefs", "wordnet", "nltk")

    def _get_tokeniser_name(self, config: ScoringConfig) -> str:
        return self.options.tokenize or ("char" if config.script in UNSPACED_SCRIPTS else "nltk")

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        with require_extra("meteor", "meteor"):
            nltk_version = version("nltk")
        find_wordnet_directory()
        return {
            "tokenize": self._get_tokeniser_name(config),
            "wordnet": WORDNET_VERSION,
            "nltk": nltk_version,
        }

    def load_models(self) -> None:
        _load_resources()

    def compute_scores(self, segments: Segments) -> FloatArray:
        resources = _load_resources()
        tokenisers: dict[str, Callable[[str], Iterable[str]]] = {
            "nltk": resources.tokenise,
            "none": str.split,
            "char": lambda text: "".join(text.split()),
        }
        tokenise = tokenisers[self._get_tokeniser_name(segments.config)]

        # The systems' rows for one segment are adjacent, so a small cache finds their shared texts.
        @lru_cache(maxsize=1024)
        def list_words(text: str) -> list[str]:
            return list(map(str.lower, tokenise(text)))

        def score_row(hypothesis: str, references: Sequence[str]) -> float:
            words = list_words(hypothesis)
            return max(
                (self._score_pair(words, list_words(text), resources) for text in references), default=0
            )

        return np.fromiter(map(score_row, segments.hypotheses, segments.references, strict=True), np.float64)

    def _score_pair(
        self, hypothesis: Sequence[str], reference: Sequence[str], resources: _Resources
    ) -> float:
        if not (matches := _align_words(hypothesis, reference, resources)):
            return 0.0
        alpha, beta, gamma = self.options.alpha, self.options.beta, self.options.gamma
        precision, recall = len(matches) / len(hypothesis), len(matches) / len(reference)
        chunk_count = 1 + sum(after != (before[0] + 1, before[1] + 1) for before, after in pairwise(matches))
        penalty = gamma * (chunk_count / len(matches)) ** beta
        return (1 - penalty) * (precision * recall / (alpha * precision + (1 - alpha) * recall))


@cache
def _load_resources() -> _Resources:
    with require_extra("meteor", "meteor"):
        from nltk.stem import PorterStemmer

        from mtgauge.metrics.meteor.treebank import build_tokeniser

    cache_words = lru_cache(_CACHED_WORDS)
    wordnet = WordNet(find_wordnet_directory())
    return _Resources(
        build_tokeniser(), cache_words(PorterStemmer().stem), cache_words(wordnet.find_synonyms)
    )


def _align_words(
    hypothesis: Sequence[str], reference: Sequence[str], resources: _Resources
) -> list[tuple[int, int]]:
    """Return the sorted (hypothesis index, reference index) of matches by form, by stem, then by synonym."""
    unmatched = [dict(enumerate(hypothesis)), dict(enumerate(reference))]
    matches = _match_words(unmatched[0], unmatched[1])
    # NLTK passes the stems on, so the last stage compares stems with the synonyms of stems.
    stems = [{index: resources.stem_word(word) for index, word in words.items()} for words in unmatched]
    matches += _match_words(stems[0], stems[1])
    return sorted(matches + _match_words(stems[0], stems[1], resources.find_synonyms))


def _match_words(
    hypothesis: _Words, reference: _Words, find_synonyms: Callable[[str], frozenset[str]] | None = None
) -> list[tuple[int, int]]:
    """Match each hypothesis word, from the last, with the last equal or synonymous reference word.

    The matched words are removed from `hypothesis` and `reference`.
    """
    indices: dict[str, list[int]] = defaultdict(list)
    for index, word in reference.items():
        indices[word].append(index)
    matches = []
    for index, word in reversed(list(hypothesis.items())):
        if find_synonyms and (synonyms := [other for other in find_synonyms(word) if indices.get(other)]):
            word = max(synonyms, key=lambda other: indices[other][-1])
        if candidates := indices.get(word):
            matches.append((index, reference_index := candidates.pop()))
            del hypothesis[index], reference[reference_index]
    return matches
