"""Notices for the rows on which another group's model, reproduced unchanged, can be wrong."""

from collections.abc import Iterable

from mtgauge.data.notices import Notice
from mtgauge.data.segments import Segments


def find_unreliable_rows(
    model: str, segments: Segments, truncated: Iterable[int], token_limit: int
) -> list[Notice]:
    """`truncated` has the indices of the rows with more than `token_limit` tokens."""
    hypotheses = [text.split() for text in segments.hypotheses]
    empty = [row for row, words in enumerate(hypotheses) if not words]
    copied = [
        row
        for row, words in enumerate(hypotheses)
        if words
        and words == segments.sources[row].split()
        and words not in map(str.split, segments.references[row])
    ]
    conditions = (
        ("empty", f"{model} gives an empty hypothesis an ordinary score, not its worst", empty),
        ("cut", f"{model} reads at most {token_limit} tokens, and ignores the rest", list(truncated)),
        ("copy", f"the hypothesis is a copy of the source, which {model} can score too well", copied),
    )
    return [
        Notice(f"{model.lower()}-{kind}", message, lines=tuple(row + 1 for row in dict.fromkeys(indices)))
        for kind, message, indices in conditions
        if indices
    ]
