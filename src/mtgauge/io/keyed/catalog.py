"""The form to which every keyed file is converted."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from mtgauge.data.test_set import MAX_SEGMENT_CHARACTERS, make_length_error
from mtgauge.data.units import LengthLimit, PluralForm
from mtgauge.errors import InputError
from mtgauge.io.keyed.codes import Code
from mtgauge.io.read_log import ReadLog

MAX_ENTRIES = 1_000_000
MAX_PREFIX_CHARACTERS = 1000
"""For the path of an array or object, which the key of each of its members repeats."""

Timing = tuple[int, int]
"""A cue's start and end, in milliseconds."""

_LENGTH_LIMIT = re.compile(r"\b(?:char[ _]limit|max[-_ ]?length) ?[=:] ?([1-9]\d{0,8})\b", re.IGNORECASE)


@dataclass(slots=True)
class Entry:
    """One text of a file: a string, a plural form, a segment or a cue."""

    key: str
    text: str
    line: int
    """0 for a plural form that a PO unit should have and lacks."""
    identifier: Hashable = None
    """What the entry is matched by, if not by `key`. A unit's plural forms share it."""
    source: str | None = None
    """None in a monolingual format."""
    form: str = ""
    """The name of a plural form."""
    plural_form: PluralForm | None = None
    """In a PO file, whose header defines the forms."""
    flags: frozenset[str] = frozenset()
    length_limit: LengthLimit | None = None
    codes: tuple[Code, ...] = ()
    source_codes: tuple[Code, ...] = ()
    doc: str | None = None
    pair: str | None = None
    """The language pair, in a format that may hold several."""
    timing: Timing | None = None
    is_translatable: bool = True

    def format_name(self) -> str:
        """Return how a message refers to the entry's unit."""
        if self.timing:
            minutes, seconds = divmod(self.timing[0] / 1000, 60)
            return f"the cue at {minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        name = f"the key {self.key[:60]!r}" if self.key else "the unit"
        is_source_named = self.source is None or self.key.endswith(self.source) or self.form
        return name if is_source_named else f"{name} with the source {(self.source or '')[:60]!r}"


Message = dict[str, Entry]
"""A unit's plural forms by name, or its only entry under ""."""


@dataclass(slots=True)
class Catalog:
    log: ReadLog
    format: str
    entries: list[Entry] = field(default_factory=list)
    language: str | None = None
    """The BCP 47 tag of the entries' `text`."""
    source_language: str | None = None
    pair: str | None = None
    """The language pair that all entries state, once one is selected."""
    duplicates: list[tuple[Entry, Entry]] = field(default_factory=list)
    """Each entry that repeats a key, after the previous entry with that key."""

    @property
    def is_bilingual(self) -> bool:
        return self.format in ("po", "xliff", "tmx")

    def add_entry(self, entry: Entry) -> None:
        if len(self.entries) == MAX_ENTRIES and self.format not in ("xliff", "tmx"):
            raise InputError(
                f"{self.log.location} has more than the limit of {MAX_ENTRIES:,} strings. Split it."
            )
        if max(len(entry.text), len(entry.source or ""), len(entry.key)) > MAX_SEGMENT_CHARACTERS:
            raise make_length_error(self.log.format_location(entry.line))
        try:
            (entry.key + entry.text).encode()
        except UnicodeEncodeError:
            raise self.make_error(entry.line, "an escape is half of a surrogate pair. Write UTF-8.") from None
        self.entries.append(entry)
        self.log.row_count += 1

    def skip_unit(self, reason: str, line: int) -> None:
        self.log.row_count += 1
        self.log.skip_rows(reason, [line])

    def make_error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.log.format_location(line)}: {message}")


def make_empty_error(location: str) -> InputError:
    return InputError(f"{location} holds no translatable text. Check that it is the right file.")


def parse_length_limit(comment: str) -> LengthLimit | None:
    """Parse Weblate's `max-length:40` or Android's `[CHAR LIMIT=40]`, anywhere in `comment`."""
    match = _LENGTH_LIMIT.search(comment)
    return LengthLimit(int(match[1])) if match else None


def number_matches(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield each match with the 1-based line on which it starts."""
    line, offset = 1, 0
    for match in pattern.finditer(text):
        line += text.count("\n", offset, offset := match.start())
        yield line, match


def join_surrogates(text: str) -> str:
    r"""Combine the UTF-16 pairs that `\u` escapes produce. A lone surrogate stays."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
