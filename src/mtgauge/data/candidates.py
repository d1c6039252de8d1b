"""The candidate translations of one source, from which reranking selects one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mtgauge.data.test_set import MAX_SEGMENT_CHARACTERS, make_length_error
from mtgauge.errors import InputError

MAX_CANDIDATES = 4096
"""Per source. Minimum Bayes risk decoding takes time quadratic in it, and its papers use up to 1,024."""
MAX_POOL_CHARACTERS = 2**24


@dataclass(frozen=True, slots=True)
class CandidatePool:
    texts: Sequence[str]
    lines: Sequence[int]
    """Each candidate's 1-based line in its file."""
    source: str | None = None


def build_pool(location: str, entries: Iterable[tuple[int, str]], source: str | None = None) -> CandidatePool:
    """Return the pool of `entries`, each a line and a text. It reads no more than the limits allow."""
    if source and len(source) > MAX_SEGMENT_CHARACTERS:
        raise make_length_error(location)
    if source and has_surrogate(source):
        raise InputError(f"{location}: the source holds half of a surrogate pair. Write valid Unicode.")
    texts, lines, character_count = [], [], 0
    for line, text in entries:
        texts.append(text)
        lines.append(line)
        character_count += len(text)
        if len(texts) > MAX_CANDIDATES or character_count > MAX_POOL_CHARACTERS:
            raise InputError(
                f"{location}: one source's candidates exceed the limit of {MAX_CANDIDATES:,} texts or "
                f"{MAX_POOL_CHARACTERS:,} characters. Give fewer candidates per source."
            )
    return CandidatePool(texts, lines, source)


def has_surrogate(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False
