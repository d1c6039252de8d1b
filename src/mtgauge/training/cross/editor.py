"""Edits that insert one major error into a correct text."""

import itertools
import random
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import regex

from mtgauge.training.cross.examples import fold_text
from mtgauge.training.edits import UNSPACED_SCRIPTS, Edit, change_digit, replace_match

WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
UNSPACED_LANGUAGES = ("zh", "ja", "th")
_WORD = regex.compile(rf"[{UNSPACED_SCRIPTS}]{{1,2}}|\p{{L}}[\p{{L}}\p{{M}}]*")
_NUMBER = regex.compile(r"[0-9]+(?:[.,][0-9]+)*")
_AUXILIARY = regex.compile(r"\b(?:is|are|was|were|will|would|can|could|should|must)\b(?! not)")


class Editor:
    """Makes edits in one language, with replacement words from that language's texts."""

    def __init__(self, language: str, texts: Iterable[str], generator: random.Random) -> None:
        self.texts = sorted(set(texts))
        self._language, self._random = language, generator
        self._space = "" if language in UNSPACED_LANGUAGES else " "
        words = sorted(vocabulary := {word for text in self.texts for word in _WORD.findall(text)})
        capitalised = (word for word in words if len(word) > 2 and word.istitle())
        self._names = [word for word in capitalised if word.lower() not in vocabulary]
        self._name_set = set(self._names)
        # A word with the same ending usually has the same inflection, so the sentence stays grammatical.
        self._words_by_ending: dict[str, list[str]] = defaultdict(list)
        for word in words:
            self._words_by_ending[self._get_ending(word)].append(word)
        self._opposites: dict[str, list[str]] = defaultdict(list)
        for group in fold_text(WORDS["opposites"].get(language)).split():
            for word in (alternatives := group.split("/")):
                self._opposites[word] += [other for other in alternatives if other != word]
        pattern = r"\b\L<words>\b" if self._space else r"\L<words>"
        self._opposite_pattern = regex.compile(pattern, words=list(self._opposites))

    def sample_edits(self, text: str, edit_count: int, *, keeps_fluency: bool = False) -> list[Edit]:
        """Return up to `edit_count` edits of different kinds."""
        weights: dict[Callable[[str], Edit | None], float] = {
            self._replace_opposite: 6,
            self._toggle_negation: 3,
            self._exchange_arguments: 2.5,
            self._change_number: 2,
            self._replace_name: 1,
        }
        if not keeps_fluency:
            weights |= {self._replace_word: 1.5, self._delete_words: 1, self._insert_words: 0.6}
        edits = []
        # Sorting by exponential variates samples without replacement, in proportion to the weights.
        for make_edit in sorted(weights, key=lambda function: self._random.expovariate(weights[function])):
            if (edit := make_edit(text)) and edit.apply_to_text(text) != text:
                edits.append(edit)
                if len(edits) == edit_count:
                    break
        return edits

    def _get_ending(self, word: str) -> str:
        return word[-2:] if self._space else word[-1]

    def _find_names(self, text: str) -> list[regex.Match[str]]:
        return [match for match in _WORD.finditer(text) if match[0] in self._name_set]

    def _replace_opposite(self, text: str) -> Edit | None:
        matches = self._opposite_pattern.finditer(text) if self._opposites else ()
        return replace_match(matches, lambda word: self._random.choice(self._opposites[word]), self._random)

    def _toggle_negation(self, text: str) -> Edit | None:
        negation = WORDS["negation"].get(self._language)
        pattern = rf" {negation}\b" if self._space else str(negation)
        if negation and (edit := replace_match(regex.finditer(pattern, text), lambda _: "", self._random)):
            return edit
        matches = _AUXILIARY.finditer(text) if self._language == "en" else ()
        return replace_match(matches, lambda verb: f"{verb} not", self._random)

    def _change_number(self, text: str) -> Edit | None:
        return change_digit(_NUMBER.finditer(text), self._random)

    def _replace_name(self, text: str) -> Edit | None:
        return replace_match(self._find_names(text), lambda _: self._random.choice(self._names), self._random)

    def _replace_word(self, text: str) -> Edit | None:
        def sample_similar_word(word: str) -> str:
            return self._random.choice(self._words_by_ending.get(self._get_ending(word), [word]))

        matches = (match for match in _WORD.finditer(text) if len(match[0]) > 3 or not self._space)
        return replace_match(matches, sample_similar_word, self._random)

    def _exchange_arguments(self, text: str) -> Edit | None:
        """Exchange two numbers or two names that are too far apart to be items of one list."""
        for matches in (list(_NUMBER.finditer(text)), self._find_names(text)):
            pairs = [(a, b) for a, b in itertools.pairwise(matches) if b.start() - a.end() > 6]
            if pairs:
                left, right = self._random.choice(pairs)
                return Edit(left.start(), right.end(), right[0] + text[left.end() : right.start()] + left[0])
        return None

    def _sample_phrase(self, text: str) -> tuple[int, int] | None:
        """Return the span of 3 words or more, and at most half of the words."""
        if len(words := list(_WORD.finditer(text))) < 7:
            return None
        length = self._random.randint(3, len(words) // 2)
        first = self._random.randrange(1, len(words) - length + 1)
        return words[first - 1].end(), words[first + length - 1].end()

    def _delete_words(self, text: str) -> Edit | None:
        return Edit(*span, "") if (span := self._sample_phrase(text)) else None

    def _insert_words(self, text: str) -> Edit | None:
        other = self._random.choice(self.texts)
        span, ends = self._sample_phrase(other), [match.end() for match in _WORD.finditer(text)]
        if not span or not ends:
            return None
        position = self._random.choice(ends)
        return Edit(position, position, other[slice(*span)])
