"""The spans that explain a segment's score."""

from dataclasses import dataclass

from mtgauge.data.segments import Side


@dataclass(frozen=True, slots=True)
class Mark:
    """A span of one text, such that `text[start:end]` is the span, and the metric's label for it."""

    side: Side
    start: int
    end: int
    label: str
    """An alignment stage (exact, stem, embedding, paraphrase, unmatched) or an error's
    severity (minor, major, untranslated)."""
    partner: tuple[int, int] | None = None
    """The span that it was aligned with: in the reference for a hypothesis mark, and the reverse."""
    value: float | None = None
    """The n-gram order of an exact match, the similarity of a soft one, or an error's weight."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """One segment's score and the marks that explain it."""

    score: float
    reference: int | None
    """The index of the reference that determined the score."""
    marks: tuple[Mark, ...]
