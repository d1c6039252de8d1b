"""The multi-word matches that `rekha+` adds: compounds and short phrases."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mtgauge.metrics.rekha.alignment import Alignment, Stage
from mtgauge.metrics.rekha.vectors import WordVectors, compute_cosines
from mtgauge.text.words import is_embeddable, join_words

MAX_PHRASE_WORDS = 3


def match_compounds(alignment: Alignment, stem_credit: float) -> None:
    """Match an unmatched word with adjacent unmatched words whose concatenation has the same stem."""
    vocabulary, pair_count = alignment.vocabulary, alignment.pair_count
    ids, text_indices = vocabulary.texts.symbols, alignment.text_indices.tolist()
    words = np.array(vocabulary.words, object)[ids].tolist()
    unmatched = np.flatnonzero(alignment.partners < 0).tolist()
    # Unmatched positions, leftmost last, by the other text of their pair and their stem id.
    positions_by_stem: dict[tuple[int, int], list[int]] = {}
    for position, stem in zip(unmatched[::-1], vocabulary.stems[ids[unmatched[::-1]]].tolist(), strict=True):
        other_text = (text_indices[position] + pair_count) % (2 * pair_count)
        positions_by_stem.setdefault((other_text, stem), []).append(position)
    runs = [
        (start, start + length)
        for length in range(MAX_PHRASE_WORDS, 1, -1)
        for start, last in zip(unmatched, unmatched[length - 1 :], strict=False)
        if last - start == length - 1 and text_indices[start] == text_indices[last]
    ]
    spellings = ["".join(words[start:end]) for start, end in runs]
    distinct = list(dict.fromkeys(spellings))
    stem_of = dict(zip(distinct, vocabulary.get_stem_ids(distinct), strict=True))
    for (start, end), spelling in zip(runs, spellings, strict=True):
        candidates = positions_by_stem.get((text_indices[start], stem_of[spelling]))
        while candidates and alignment.partners[candidates[-1]] >= 0:
            candidates.pop()
        if not candidates or (alignment.partners[start:end] >= 0).any():
            continue
        compound = candidates[-1]
        is_identical = words[compound] == spelling
        is_allowed = is_identical or vocabulary.is_ordinary[ids[start:end]].all()
        if is_allowed and _is_compound_of(words[start:end], words[compound]):
            similarity = 1 if is_identical else stem_credit
            alignment.match_phrases(range(start, end), range(compound, compound + 1), similarity)


def _is_compound_of(parts: list[str], word: str) -> bool:
    """Reject false compounds: 3 and 5 for 35, or a last part that stemming removed entirely."""
    if any(first[-1].isdigit() and second[0].isdigit() for first, second in pairwise(parts)):
        return False
    return word.startswith("".join(parts[:-1]) + parts[-1][0])


def match_gaps(alignment: Alignment, vectors: WordVectors, threshold: float) -> None:
    """Match short phrases between the same two matched words, if their cosine exceeds `threshold`."""
    words, ids = alignment.vocabulary.words, alignment.vocabulary.texts.symbols
    gaps = list(_find_gaps(alignment))
    sides = [side for gap in gaps for side in gap]
    phrases = [join_words([words[word] for word in ids[side.start : side.stop]]) for side in sides]
    if not phrases:
        return
    rows = {phrase: row for row, phrase in enumerate(dict.fromkeys(phrases))}
    table = vectors.get_vectors(list(rows))[[rows[phrase] for phrase in phrases]]
    cosines = compute_cosines(table[::2], table[1::2]).tolist()
    for (hypothesis, reference), cosine in zip(gaps, cosines, strict=True):
        current_similarity = alignment.similarities[[*hypothesis, *reference]].mean()
        if cosine > max(threshold, current_similarity):
            alignment.match_phrases(hypothesis, reference, cosine)


def _find_gaps(alignment: Alignment) -> Iterator[tuple[range, range]]:
    vocabulary, partners = alignment.vocabulary, alignment.partners.tolist()
    offsets, ids = vocabulary.texts.offsets.tolist(), vocabulary.texts.symbols
    anchored = np.isin(alignment.stages, (Stage.EXACT, Stage.STEM)).tolist()
    usable = vocabulary.is_ordinary & np.array([is_embeddable(word) for word in vocabulary.words], bool)
    usable = (usable[ids] & np.isin(alignment.stages, (Stage.UNMATCHED, Stage.EMBEDDING))).tolist()
    for pair in range(alignment.pair_count):
        start, end = offsets[pair], offsets[pair + 1]
        reference = range(offsets[alignment.pair_count + pair], offsets[alignment.pair_count + pair + 1])
        anchors = [(position, partners[position]) for position in range(start, end) if anchored[position]]
        anchors = [(start - 1, reference.start - 1), *anchors, (end, reference.stop)]
        for (i, j), (next_i, next_j) in pairwise(anchors):
            if not (1 < next_i - i <= MAX_PHRASE_WORDS + 1 and 1 < next_j - j <= MAX_PHRASE_WORDS + 1):
                continue
            gap = range(i + 1, next_i), range(j + 1, next_j)
            inside = [*gap[0], *gap[1]]
            if (
                len(inside) > 2
                and all(usable[word] and (partners[word] < 0 or partners[word] in inside) for word in inside)
                and any(partners[word] < 0 for word in inside)
                and not set(vocabulary.opposites[ids[inside]].flat) & set(vocabulary.stems[ids[inside]])
            ):
                yield gap
