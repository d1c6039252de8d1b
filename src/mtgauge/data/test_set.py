"""A test set with the output of every system, line by line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from mtgauge.data.notices import Notice
from mtgauge.data.segments import InlineCodes, ScoringConfig, Segments, StoredScores
from mtgauge.data.units import KeyMismatch, Unit
from mtgauge.errors import InputError

MAX_SEGMENT_CHARACTERS = 100_000
"""About 15,000 words, well above a whole document scored as one segment."""

# A chunk is large enough to occupy a cluster, and small enough for several copies to fit in memory.
CHUNK_ROWS = 24_000
CHUNK_CHARACTERS = 12_000_000


def make_length_error(location: str) -> InputError:
    return InputError(
        f"{location}: a segment is longer than the limit of {MAX_SEGMENT_CHARACTERS:,} characters. "
        "Split it into sentences or paragraphs, one per line."
    )


class TestSetStream(Protocol):
    """A test set that may not fit in memory. If an input is a pipe, it can be read only once."""

    @property
    def size(self) -> int | None:
        """The number of lines, if it is known before reading."""

    def iterate_chunks(self) -> Iterator[TestSet]:
        """Yield consecutive ranges of lines: at least one, and none empty."""

    def read_all(self) -> TestSet: ...


@dataclass(frozen=True, slots=True)
class TestSet:
    """Every sequence here has one entry per line."""

    systems: Mapping[str, Sequence[str]]
    """Hypotheses by system name, in the user's order."""
    references: Sequence[tuple[str, ...]] | None = None
    sources: Sequence[str] | None = None
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Metadata by column: `doc`, `domain`, or a column such as `construct`. "" is unknown."""
    lang: str | None = None
    """The language pair or target language that the files state."""
    reference_names: tuple[str, ...] = ()
    """Such as refA, where the files name their references."""
    notices: tuple[Notice, ...] = ()
    """What the readers inferred or skipped."""
    inline_codes: Mapping[str, Sequence[InlineCodes | None]] = field(default_factory=dict)
    """By system name, for the systems whose files have any."""
    max_reference_count: int = 0
    """For a chunk of a stream: the largest number of references that a line of any chunk has."""
    keys: Sequence[str] | None = None
    """Each unit's id, name or cue; in a PO file, `context|msgid`. A unit's plural forms share its key."""
    units: Mapping[str, Sequence[Unit]] = field(default_factory=dict)
    """By system name, for the systems whose files are keyed."""
    key_mismatches: tuple[KeyMismatch, ...] = ()
    """For whole files, not per line. A missing key also has a line, whose hypothesis is empty."""
    stored_scores: Mapping[str, Sequence[StoredScores]] = field(default_factory=dict)
    """By system name, for the systems that have any."""

    @property
    def reference_count(self) -> int:
        """The largest number of references per line, over the whole stream if this is a chunk."""
        return self.max_reference_count or max(map(len, self.references or [()]))

    @property
    def size(self) -> int:
        return len(next(iter(self.systems.values()), None) or self.references or self.sources or ())

    def read_all(self) -> TestSet:
        return self

    def iterate_chunks(self) -> Iterator[TestSet]:
        line_count = max(1, CHUNK_ROWS // len(self.systems))
        for start in range(0, self.size, line_count):
            yield self.slice_lines(slice(start, start + line_count))

    def slice_lines(self, lines: slice) -> TestSet:
        return replace(
            self,
            systems={name: texts[lines] for name, texts in self.systems.items()},
            references=self.references and self.references[lines],
            sources=self.sources and self.sources[lines],
            labels={name: values[lines] for name, values in self.labels.items()},
            inline_codes={name: codes[lines] for name, codes in self.inline_codes.items()},
            keys=self.keys and self.keys[lines],
            units={name: units[lines] for name, units in self.units.items()},
            stored_scores={name: scores[lines] for name, scores in self.stored_scores.items()},
        )

    def add_stored_scores(self, name: str, scores: Mapping[str, Sequence[float | None]]) -> TestSet:
        """Return a copy that also has `scores`, which has a value for every system and line, as `name`."""
        stored_scores = {}
        for system in self.systems:
            rows = zip(self.stored_scores.get(system) or [{}] * self.size, scores[system], strict=True)
            stored_scores[system] = [{**row, name: score} for row, score in rows]
        return replace(self, stored_scores=stored_scores)

    def build_segments(self, config: ScoringConfig) -> Segments:
        """Return all systems' rows, line by line: row `line * len(systems) + system`.

        In this order any block of rows holds few distinct sources and references.
        """
        system_count = len(self.systems)
        return Segments(
            hypotheses=_interleave(list(self.systems.values())),
            references=_interleave([self.references or [()] * self.size] * system_count),
            sources=_interleave([self.sources or [""] * self.size] * system_count),
            config=config,
            inline_codes=self._interleave_systems(self.inline_codes),
            units=self._interleave_systems(self.units),
            stored_scores=self._interleave_systems(self.stored_scores),
        )

    def _interleave_systems[T](self, columns: Mapping[str, Sequence[T]]) -> Sequence[T | None]:
        """Return a value per row, with None for a system that `columns` lacks, or nothing if it is empty."""
        absent: Sequence[T | None] = [None] * self.size
        return _interleave([columns.get(name, absent) for name in self.systems if columns])


def _interleave[T](columns: Sequence[Sequence[T]]) -> Sequence[T]:
    return columns[0] if len(columns) == 1 else [cell for row in zip(*columns, strict=True) for cell in row]
