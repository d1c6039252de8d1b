"""The input and the output of every rule."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from mtgauge.data.segments import InlineCodes, ScoringConfig, Side
from mtgauge.data.units import PluralForm

Kind = Literal[
    "placeholder", "tag", "number", "unit", "url", "term", "untranslated", "language", "inconsistent",
    "length", "missing", "extra", "duplicate", "symbol", "junk", "order",
]  # fmt: skip
Severity = Literal["minor", "major", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""In ascending order. A minor finding may be intended, and `mre` does not charge for it."""


@dataclass(frozen=True, slots=True)
class Translation:
    """One hypothesis and the texts that it is compared with. An absent text is ""."""

    hypothesis: str
    source: str = ""
    reference: str = ""
    config: ScoringConfig = ScoringConfig()  # noqa: RUF009  ScoringConfig is frozen.
    inline_codes: InlineCodes | None = None
    plural_form: PluralForm | None = None
    flags: frozenset[str] = frozenset()
    """As `Unit.flags`."""

    def get_anchors(self) -> dict[Side, str]:
        """Return the reference and the source, in that order, without an absent one."""
        texts: dict[Side, str] = {"reference": self.reference, "source": self.source}
        return {side: text for side, text in texts.items() if text}

    def get_language(self, side: Side) -> str | None:
        """Return the stated language of `side`. An inferred one would depend on the run's other rows."""
        if side == "source":
            return self.config.source
        return self.config.target if self.config.is_target_stated else None


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault at `text[start:end]` of one side. An empty span means that the fault has no position."""

    kind: Kind
    severity: Severity
    side: Side
    start: int
    end: int
    message: str


class Term(NamedTuple):
    """A glossary entry. Several entries with one `source` are alternatives."""

    source: str
    target: str
