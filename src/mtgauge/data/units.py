"""What a localisation file states about its segments, besides their texts."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class LengthLimit(NamedTuple):
    maximum: int
    encoding: str | None = None
    """The encoding in which `maximum` counts bytes, or None if it counts code points."""
    other_text: str = ""
    """The unit's other segments, if it has several. Only its last segment has the limit."""

    def measure_length(self, hypothesis: str) -> int:
        """Return the length to compare with `maximum`."""
        text = self.other_text + hypothesis
        return len(text.encode(self.encoding, "replace") if self.encoding else text)


class PluralForm(NamedTuple):
    name: str
    """A CLDR category such as "few", or a gettext index such as "2"."""
    is_single_count: bool
    """Whether the target language uses the form for one count only, so that it may omit the number."""
    sources: tuple[str, ...]
    """Every form of the source. The last is the general plural."""


@dataclass(frozen=True, slots=True)
class Unit:
    """The properties of one segment in one system's file."""

    line: int = 0
    """The 1-based line of the translation in its file, or 0 if the file lacks the segment."""
    length_limit: LengthLimit | None = None
    plural_form: PluralForm | None = None
    flags: frozenset[str] = frozenset()
    """In gettext's spelling, such as fuzzy, c-format or no-python-format."""

    @property
    def is_missing(self) -> bool:
        return not self.line


@dataclass(frozen=True, slots=True)
class KeyMismatch:
    """A key that a system's file lacks, repeats, or has although the source or reference does not."""

    kind: Literal["missing", "extra", "duplicate"]
    system: str
    key: str
    line: int
    """In the system's file, or 0 for a missing key."""
    message: str
