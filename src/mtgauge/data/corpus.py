"""A parallel corpus as a stream of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

RowFault = Literal["encoding", "malformed", "too-long"]


class CorpusRow(NamedTuple):
    line: int
    """The 1-based line on which the row starts, or its row number in a format without lines."""
    source: str
    target: str
    fault: RowFault | None = None
    """Why the row could not be read."""
    cells: Sequence[str] = ()
    raw_texts: Sequence[str] = ()
    """The row as each of `Corpus.files` has it, with its line terminator."""


@dataclass(frozen=True, slots=True)
class TextFile:
    """What is needed to write some of a file's rows as the file has them."""

    format: str
    encoding: str
    preamble: str
    """The byte-order mark, and the lines up to and including the header."""


@dataclass(frozen=True, slots=True)
class Corpus:
    rows: Iterator[CorpusRow]
    column_names: Sequence[str]
    has_header: bool
    """Whether the input states `column_names`."""
    files: Sequence[TextFile] = ()
    """One for a table, two for line-aligned files, and none for a format without a row per line."""
