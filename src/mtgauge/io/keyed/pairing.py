"""The pairing of one file's units with another's."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from operator import ne

from mtgauge.data.notices import Notice
from mtgauge.errors import InputError
from mtgauge.io.keyed.catalog import Catalog, Entry, Timing

TIMING_TOLERANCE_MILLISECONDS = 500
"""How far a cue's start and end may each be from its partner's."""

_MAX_OVERLAPPING_CUES = 20


class Pairing:
    """Pairs each of `entries` with at most one of `template`. An entry stands for all forms of its unit."""

    def __init__(self, template: Sequence[Entry], entries: Sequence[Entry]) -> None:
        self._template, self._entries = template, entries
        self.indices: list[int | None] = [None] * len(template)
        """For each entry of the template, the index of its partner."""
        self.unpaired = dict.fromkeys(range(len(entries)))

    def _set_partner(self, template_index: int, index: int) -> None:
        self.indices[template_index] = index
        del self.unpaired[index]

    def pair_equal(self, get_value: Callable[[Entry], Hashable]) -> None:
        """Pair the remaining entries whose values are equal. Repeated values pair in order."""
        queues: dict[Hashable, deque[int]] = {}
        for index in self.unpaired:
            queues.setdefault(get_value(self._entries[index]), deque()).append(index)
        for template_index, entry in enumerate(self._template if queues else ()):
            if self.indices[template_index] is None and (queue := queues.get(get_value(entry))):
                self._set_partner(template_index, queue.popleft())

    def pair_units(self, template_catalog: Catalog, catalog: Catalog) -> None:
        if catalog.format == template_catalog.format == "po":
            self.pair_equal(lambda entry: entry.identifier)
        elif catalog.is_bilingual and template_catalog.is_bilingual:
            # In a renumbered copy, equal ids among repeated sources are a coincidence.
            if not self._is_renumbered_copy():
                self.pair_equal(lambda entry: (entry.doc, entry.identifier))
                self.pair_equal(lambda entry: entry.identifier)
            if not self._has_same_numbering():
                self.pair_equal(_normalise_source)
        else:
            self.pair_equal(lambda entry: entry.identifier or entry.key)
            self.pair_equal(lambda entry: entry.identifier if entry.form else entry.key)
        if self._entries and len(self.unpaired) == len(self._entries):
            raise InputError(
                f"{catalog.log.location} and {template_catalog.log.location} have no unit in common: they "
                f"start with {self._entries[0].format_name()} and {self._template[0].format_name()}. "
                "Give translations of the same file."
            )

    def _is_renumbered_copy(self) -> bool:
        """Return whether the files have the same sources in the same order, but not the same units."""
        files = self._template, self._entries
        identifiers, other_identifiers = ({entry.identifier for entry in entries} for entries in files)
        if identifiers == other_identifiers:
            return False
        sources, other_sources = (list(map(_normalise_source, entries)) for entries in files)
        keys, other_keys = ([entry.key for entry in entries] for entries in files)
        return sources == other_sources and all(map(ne, keys, other_keys, strict=True))

    def _has_same_numbering(self) -> bool:
        """Return whether some ids are shared, and no id has two sources."""
        keys = {entry.key for entry in self._template}
        has_conflict = any(self._entries[index].key in keys for index in self.unpaired)
        return len(self.unpaired) < len(self._entries) and not has_conflict

    def pair_cues(self, template_catalog: Catalog, catalog: Catalog) -> list[Notice]:
        """Pair cues by their timings, since a lost cue renumbers those after it."""
        expected, actual = (
            [entry.timing or (0, 0) for entry in cues] for cues in (self._template, self._entries)
        )
        location, template_location = catalog.log.location, template_catalog.log.location
        if offset := _find_offset(expected, actual):
            self.pair_equal(lambda entry: None)
            shift = f"{abs(offset) / 1000:g} s {'later' if offset > 0 else 'earlier'}"
            message = f"{location}: every cue is {shift} than in {template_location}, so they pair in order"
            return [Notice("timing", message, details={"file": location, "offset_milliseconds": offset})]
        self.pair_equal(lambda entry: entry.timing)
        lines = self._pair_near_timings(expected, actual)
        if 2 * (len(actual) - len(self.unpaired)) < min(len(expected), len(actual)):
            raise InputError(
                f"{catalog.log.format_location(self._entries[next(iter(self.unpaired))].line)}: most of its "
                f"{len(actual):,} cues have other timings than the {len(expected):,} of {template_location}, "
                "so they cannot be paired. Give both files the same timings."
            )
        message = (
            f"{location}, {catalog.log.format_lines(lines)}: the timing differs from that in "
            f"{template_location} by up to {TIMING_TOLERANCE_MILLISECONDS / 1000:g} s, and the cue is paired"
        )
        return [Notice("timing", message, details={"file": location, "lines": lines})] if lines else []

    def _pair_near_timings(self, expected: Sequence[Timing], actual: Sequence[Timing]) -> list[int]:
        """Pair the remaining cues that nearly coincide, the nearest first, and return their lines."""
        starts = sorted((actual[index][0], index) for index in self.unpaired)
        candidates = []
        for template_index, (start, end) in enumerate(expected):
            if self.indices[template_index] is None:
                first = bisect_left(starts, (start - TIMING_TOLERANCE_MILLISECONDS, 0))
                for _, index in starts[first : first + _MAX_OVERLAPPING_CUES]:
                    distance = max(abs(actual[index][0] - start), abs(actual[index][1] - end))
                    if distance <= min(TIMING_TOLERANCE_MILLISECONDS, (end - start) / 2):
                        candidates.append((distance, template_index, index))
        lines = []
        for _, template_index, index in sorted(candidates):
            if self.indices[template_index] is None and index in self.unpaired:
                self._set_partner(template_index, index)
                lines.append(self._entries[index].line)
        return sorted(lines)


def _normalise_source(entry: Entry) -> Hashable:
    return bool(entry.form), *(entry.source or "").split()


def _find_offset(expected: Sequence[Timing], actual: Sequence[Timing]) -> int:
    """Return the milliseconds by which all of `actual` is later than `expected`, or 0 if there is no such."""
    if len(expected) != len(actual):
        return 0
    offsets = {
        later - earlier
        for pair in zip(actual, expected, strict=True)
        for later, earlier in zip(*pair, strict=True)
    }
    return offsets.pop() if len(offsets) == 1 else 0
