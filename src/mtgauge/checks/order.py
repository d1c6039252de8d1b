"""Sentences in another order than the reference's, which the networks barely penalise."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator

import regex

from mtgauge.data.findings import Finding, Translation

_SENTENCE = regex.compile(
    r"\S.*?(?:[。！？]+|\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"'“]*(?=\s)|$)", regex.DOTALL
)
_TERM = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}|\w+")
_MIN_VOTES = 3
_MIN_DISPLACED_SENTENCES = 2
"""A translator may move one sentence for good reason."""


def check_sentence_order(translation: Translation) -> Iterator[Finding]:
    """Find the fewest sentences without which the hypothesis follows the reference's order."""
    if not translation.reference:
        return
    matches = list(_match_sentences(translation))
    tails: list[int] = []  # By length: the lowest last index of a non-decreasing subsequence.
    lengths = []
    for _, reference_index in matches:
        lengths.append(length := bisect.bisect_right(tails, reference_index))
        tails[length : length + 1] = [reference_index]
    if len(matches) - len(tails) < _MIN_DISPLACED_SENTENCES:
        return
    expected_length = len(tails) - 1
    for (span, _), length in zip(reversed(matches), reversed(lengths), strict=True):
        if length == expected_length:
            expected_length -= 1
        else:
            yield Finding("order", "major", "hypothesis", *span, "the sentence is out of order")


def _match_sentences(translation: Translation) -> Iterator[tuple[tuple[int, int], int]]:
    """Yield the span of each hypothesis sentence that clearly matches a reference sentence, and its index.

    Each term that occurs in exactly one sentence of the reference is a vote for that sentence.
    """
    reference_sentences = _SENTENCE.findall(translation.reference)
    if len(reference_sentences) <= _MIN_DISPLACED_SENTENCES:
        return
    indices_by_term = defaultdict(list)
    for index, text in enumerate(reference_sentences):
        for term in set(_TERM.findall(text.casefold())):
            indices_by_term[term].append(index)
    for sentence in _SENTENCE.finditer(translation.hypothesis):
        occurrences = (indices_by_term[term] for term in set(_TERM.findall(sentence[0].casefold())))
        votes = Counter(indices[0] for indices in occurrences if len(indices) == 1)
        for index, vote_count in votes.items():
            if vote_count >= _MIN_VOTES and 3 * vote_count > 2 * votes.total():
                yield sentence.span(), index
