"""Glossary terms that a translation does not use."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mtgauge.checks.syntax import mask_codes
from mtgauge.data.findings import Finding, Severity, Term, Translation
from mtgauge.data.segments import ScoringConfig
from mtgauge.text.language_data import read_language_data
from mtgauge.text.normalise import Span, normalise_text
from mtgauge.text.stems import get_stemmer
from mtgauge.text.words import compute_match_key, find_word_spans, is_single_character_word, split_words

_MAX_ENDING_LENGTH = 2
"""A source word that differs by more may be a derivation with another meaning: account and accounting."""
_MIN_STEM_LENGTH = 4
"""A shorter stem occurs by chance at the start of other words, or inside them."""
_MAX_FUNCTION_WORD_LENGTH = 2


class _Word(NamedTuple):
    form: str
    stem: str


class _Analyser:
    """Splits the texts of one language into words with their stems."""

    def __init__(self, language: str | None) -> None:
        self.language, self._stemmer = language, get_stemmer(language)
        self.analyse_word = functools.cache(self._analyse_word)

    def analyse_text(self, text: str) -> list[_Word]:
        return list(map(self.analyse_word, split_words(text, self.language)))

    def _analyse_word(self, word: str) -> _Word:
        stem = self._stemmer.stem([word])[0] if self._stemmer else word
        return _Word(compute_match_key(word), compute_match_key(stem))


class TermChecker:
    def __init__(self, terms: Sequence[Term], config: ScoringConfig) -> None:
        # A PO file does not name its source language, which is nearly always English.
        self._source, self._target = _Analyser(config.source or "en"), _Analyser(config.target)
        self._is_compounding = config.target in read_language_data("scripts")["compounding"]
        self._entries: dict[tuple[str, ...], list[tuple[int, Term]]] = defaultdict(list)
        for term in terms:
            if words := self._source.analyse_text(normalise_text(term.source)):
                self._entries[tuple(word.stem for word in words)].append((_measure_words(words), term))
        self._prefixes = {stems[:end] for stems in self._entries for end in range(1, len(stems) + 1)}

    def check_terms(self, translation: Translation) -> Iterator[Finding]:
        occurrences = list(self._find_occurrences(mask_codes(translation.source)))
        hypothesis_words = (
            self._target.analyse_text(mask_codes(translation.hypothesis)) if occurrences else []
        )
        checked = set()
        for span, severity, terms in sorted(occurrences, key=lambda occurrence: occurrence[1] == "minor"):
            targets = tuple(dict.fromkeys(term.target for term in terms))
            if targets in checked:
                continue
            checked.add(targets)
            if not any(self._has_term(hypothesis_words, text) for text in targets):
                message = f"the glossary translates {terms[0].source} as {' or '.join(targets)}"
                yield Finding("term", severity, "source", *span, message)

    def _find_occurrences(self, source: str) -> Iterator[tuple[Span, Severity, list[Term]]]:
        """Yield the terms of `source`. A longer term overrides those that it contains."""
        words = self._source.analyse_text(source)
        spans: list[Span] = []
        start = 0
        while start < len(words):
            end, longest_end, longest = start + 1, start + 1, []
            while (
                end <= len(words)
                and (stems := tuple(word.stem for word in words[start:end])) in self._prefixes
            ):
                length = _measure_words(words[start:end])
                entries = [(length - size, term) for size, term in self._entries.get(stems, ())]
                # "set" has the stem of "settings", but is no form of it.
                if entries := [entry for entry in entries if entry[0] >= -_MAX_ENDING_LENGTH]:
                    longest_end, longest = end, entries
                end += 1
            if longest:
                spans = spans or find_word_spans(source)
                distance = min(abs(difference) for difference, _ in longest)
                severity: Severity = "major" if distance <= _MAX_ENDING_LENGTH else "minor"
                terms = [term for difference, term in longest if abs(difference) == distance]
                yield (spans[start][0], spans[longest_end - 1][1]), severity, terms
            start = longest_end

    def _has_term(self, words: Sequence[_Word], target: str) -> bool:
        term_words = self._target.analyse_text(normalise_text(target))
        if any(is_single_character_word(word.form) for word in term_words):
            return _join_forms(term_words) in _join_forms(words)
        # Grammar may reorder or separate a term's words, and contract its prepositions.
        content_words = [word for word in term_words if len(word.form) > _MAX_FUNCTION_WORD_LENGTH]
        return all(
            any(self._is_form(word, term_word) for word in words) for term_word in content_words or term_words
        )

    def _is_form(self, word: _Word, term_word: _Word) -> bool:
        if word.stem == term_word.stem or term_word.form in (word.form, word.stem):
            return True
        # Stemmers miss alternations near the end of a word, as in ссылка and ссылок, and some suffixes.
        length = max(_MIN_STEM_LENGTH, len(term_word.form) - _MAX_ENDING_LENGTH, len(word.form) - 3)
        if word.form[:length] == term_word.form[:length]:
            return True
        if self._is_compounding:
            return term_word.form in word.form or (
                len(term_word.stem) >= _MIN_STEM_LENGTH and term_word.stem in word.stem
            )
        return False


def _measure_words(words: Sequence[_Word]) -> int:
    return sum(len(word.form) for word in words)


def _join_forms(words: Sequence[_Word]) -> str:
    return "".join(word.form for word in words)
