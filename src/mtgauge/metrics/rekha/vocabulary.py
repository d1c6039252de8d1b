"""Texts as arrays of word ids, with the attributes of each distinct word that matching needs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, count

import numpy as np

from mtgauge.metrics.lexical.packing import IntArray, pack_ids
from mtgauge.text.guards import ORDINARY, Guards
from mtgauge.text.normalise import Fold, normalise_text
from mtgauge.text.stems import Stemmer
from mtgauge.text.words import compute_match_key, split_punctuation, split_words

FOLDS: tuple[Fold, ...] = ("acronyms",)
MAX_OPPOSITES = 2
"""The number of negative prefixes that a word can start with: "inútil" has "in" and "i"."""


class Vocabulary:
    """The words of a batch of texts. `keys`, `stems` and `kinds` are ids, indexed by word id."""

    def __init__(
        self, texts: Sequence[str], language: str | None, stemmer: Stemmer | None, guards: Guards
    ) -> None:
        splitter = _Splitter(language)
        ids = {text: splitter.split_text(text) for text in dict.fromkeys(texts)}
        self.texts = pack_ids([ids[text] for text in texts])
        self.words = list(splitter.words)
        self._stemmer, self._guards = stemmer, guards
        self.keys, _ = _assign_ids(map(compute_match_key, self.words))
        classes = self._classify_words(self.words)
        self.stems, self._stem_ids = _assign_ids(classes)
        self.kinds, kind_ids = _assign_ids(kind for _, kind in classes)
        self.is_ordinary = self.kinds == kind_ids.get(ORDINARY, -1)
        self.opposites = np.full((len(self.words), MAX_OPPOSITES), -1, np.int32)
        """The stem ids of the words that each word negates, padded with -1."""
        negated = {
            index * MAX_OPPOSITES + slot: opposite
            for index, word in enumerate(self.words)
            for slot, opposite in enumerate(guards.list_opposites(word)[:MAX_OPPOSITES])
        }
        self.opposites.put(list(negated), self.get_stem_ids(list(negated.values())))

    def get_stem_ids(self, words: Sequence[str]) -> list[int]:
        """Return the stem id of each of `words`, or -1 if no word of the texts has that stem."""
        return [self._stem_ids.get(stem, -1) for stem in self._classify_words(words)]

    def _classify_words(self, words: Sequence[str]) -> list[tuple[str, str]]:
        """Return each word's stem and kind. Words match by stem only if both are equal."""
        if not self._stemmer:
            return [(compute_match_key(word), self._guards.classify_word(word, word)) for word in words]
        stems = self._stemmer.stem(words)
        return [
            # A number's kind is its value, so commas can be dropped to make 1,000 match 1000.
            (compute_match_key(stem.replace(",", "")), self._guards.classify_word(word, stem))
            for word, stem in zip(words, stems, strict=True)
        ]


class _Splitter(dict[str, list[int]]):
    """Memoises the word ids of each whitespace-delimited token."""

    def __init__(self, language: str | None) -> None:
        self.language = language
        self.words: defaultdict[str, int] = defaultdict(count().__next__)

    def __missing__(self, run: str) -> list[int]:
        ids = self[run] = [self.words[word] for word in split_words(run, self.language)]
        return ids

    def split_text(self, text: str) -> list[int]:
        text = normalise_text(text, FOLDS)
        ids = list(chain.from_iterable(map(self.__getitem__, text.split())))
        return ids or [self.words[mark] for mark in split_punctuation(text)]


def _assign_ids(values: Iterable[Hashable]) -> tuple[IntArray, dict[Hashable, int]]:
    ids: defaultdict[Hashable, int] = defaultdict(count().__next__)
    return np.fromiter(map(ids.__getitem__, values), np.int32), dict(ids)
