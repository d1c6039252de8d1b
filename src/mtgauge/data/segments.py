"""The texts that metrics score, and their test set's config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mtgauge.data.units import Unit

Side = Literal["hypothesis", "reference", "source"]
StoredScores = Mapping[str, float | None]
"""One translation's scores that were computed elsewhere, by name."""


@dataclass(frozen=True, slots=True)
class ScoringConfig:
    """The properties of a whole test set. They are inferred once, so all systems and shards share them."""

    target: str | None = None
    """The target language as ISO 639-1 (639-3 where there is none), or None if unknown."""
    script: str | None = None
    """The target script as ISO 15924, such as Deva, from the language code or else the references."""
    source: str | None = None
    references: int = 1
    """References per segment: 0 for none, the largest number where it varies."""
    has_sources: bool = False
    is_target_stated: bool = False
    """Whether the user or a file named the target language, which is otherwise inferred from the text."""


@dataclass(frozen=True, slots=True)
class InlineCodes:
    """The identifiers of an XLIFF, TMX or subtitle unit's inline codes, which are not part of its texts."""

    source: tuple[str, ...]
    hypothesis: tuple[str, ...]
    unbalanced: tuple[str, ...] = ()
    """The hypothesis's paired codes that close before they open or overlap, unless the source's do too."""


@dataclass(frozen=True, slots=True)
class Segment:
    """One row, as a user's metric function receives it."""

    hypothesis: str
    source: str = ""
    references: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Segments:
    """Rows to score. They may come from many systems: metrics share the work on repeated texts."""

    hypotheses: Sequence[str]
    references: Sequence[tuple[str, ...]]
    """One tuple per hypothesis; all are empty when the test set has no references."""
    sources: Sequence[str]
    """One per hypothesis; all are empty when the test set has no sources."""
    config: ScoringConfig
    inline_codes: Sequence[InlineCodes | None] = ()
    """One per hypothesis, or empty if no file had any."""
    units: Sequence[Unit | None] = ()
    """One per hypothesis, or empty if no file is keyed."""
    stored_scores: Sequence[StoredScores | None] = ()
    """One per hypothesis, or empty if the run uses none."""

    def __len__(self) -> int:
        return len(self.hypotheses)

    def select_rows(self, rows: Sequence[int]) -> Segments:
        return replace(
            self,
            hypotheses=[self.hypotheses[row] for row in rows],
            references=[self.references[row] for row in rows],
            sources=[self.sources[row] for row in rows],
            inline_codes=[self.inline_codes[row] for row in rows] if self.inline_codes else (),
            units=[self.units[row] for row in rows] if self.units else (),
            stored_scores=[self.stored_scores[row] for row in rows] if self.stored_scores else (),
        )
