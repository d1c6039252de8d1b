"""Inline codes, which a file holds apart from the words."""

from collections.abc import Sequence
from typing import NamedTuple

from mtgauge.data.segments import InlineCodes


class Code(NamedTuple):
    name: str
    pair: str | None = None
    """What an opening code shares with its closing code."""
    is_closing: bool = False


def build_inline_codes(source: Sequence[Code], hypothesis: Sequence[Code]) -> InlineCodes | None:
    if not source and not hypothesis:
        return None
    unbalanced = () if _find_unbalanced(source) else _find_unbalanced(hypothesis)
    names = (tuple(code.name for code in codes) for codes in (source, hypothesis))
    return InlineCodes(next(names), next(names), unbalanced)


def _find_unbalanced(codes: Sequence[Code]) -> tuple[str, ...]:
    """Return the closing codes that are not properly nested. A code with no partner is lost or added."""
    opened, closed = ({code.pair for code in codes if code.is_closing == value} for value in (False, True))
    complete_pairs = opened & closed - {None}
    stack, unbalanced = [], []
    for code in codes:
        if code.pair not in complete_pairs:
            continue
        if not code.is_closing:
            stack.append(code.pair)
        elif stack[-1:] == [code.pair]:
            stack.pop()
        else:
            unbalanced.append(code.name)
    return tuple(unbalanced)
