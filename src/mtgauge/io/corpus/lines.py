"""A file's lines with their terminators. An invalid byte or a huge line affects only its own line."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import webencodings

from mtgauge.data.corpus import RowFault
from mtgauge.data.test_set import MAX_SEGMENT_CHARACTERS
from mtgauge.errors import InputError
from mtgauge.io.options import Encodings
from mtgauge.io.text import format_path, iterate_bytes, resolve_encoding

_MAX_LINE_CHARACTERS = 10 * MAX_SEGMENT_CHARACTERS
_TOP_LINE_COUNT = 200
_MIN_INVALID_LINES = 3
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_INVALID_CHARACTER = re.compile("[\0\ud800-\udfff]")
_ERROR_HANDLER = "mtgauge.escape"


def _escape_bytes(error: UnicodeError) -> tuple[str, int]:
    """Like `surrogateescape`, which refuses the bytes below 128 that invalid UTF-16 can have."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_ERROR_HANDLER, _escape_bytes)


@dataclass(frozen=True, slots=True)
class LineStream:
    lines: Iterator[str]
    top_lines: list[str]
    """The first of `lines`."""
    encoding: str
    byte_order_mark: str


def open_lines(path: str, encoding: Encodings) -> LineStream:
    """Raise if so many of the first lines are invalid that the whole file must have another encoding."""
    codec, chunks = resolve_encoding(path, encoding), iterate_bytes(path)
    first_chunk = next(chunks, b"")
    texts, actual_encoding = webencodings.iter_decode(
        chain([first_chunk], chunks), webencodings.Encoding(codec.name, codec), errors=_ERROR_HANDLER
    )
    lines = _split_lines(texts)
    top_lines = list(islice(lines, _TOP_LINE_COUNT))
    invalid_numbers = [number for number, line in enumerate(top_lines, 1) if find_fault(line) == "encoding"]
    valid_count = sum(not line.isascii() and not find_fault(line) for line in top_lines)
    min_invalid_count = max(valid_count + 1, len(top_lines) / 3, min(_MIN_INVALID_LINES, len(top_lines)))
    if len(invalid_numbers) >= min_invalid_count:
        raise InputError(
            f"{format_path(path)}, line {invalid_numbers[0]} and others: this is not {actual_encoding.name} "
            f"text. Save it as UTF-8, or name its encoding, as in --encoding {path}=cp1252."
        )
    mark = "\ufeff" if first_chunk.startswith(_BYTE_ORDER_MARKS) else ""
    return LineStream(chain(top_lines, lines), top_lines, actual_encoding.codec_info.name, mark)


def find_fault(text: str) -> RowFault | None:
    if len(text) >= _MAX_LINE_CHARACTERS:
        return "too-long"
    return "encoding" if _INVALID_CHARACTER.search(text) else None


def strip_terminator(line: str) -> str:
    return line.rstrip("\r\n")


def _split_lines(chunks: Iterator[str]) -> Iterator[str]:
    """LF ends a line, and CR does if the file has no LF. The rest of a huge line is discarded."""
    prefix = ""
    while len(prefix) <= MAX_SEGMENT_CHARACTERS and "\n" not in prefix and (chunk := next(chunks, "")):
        prefix += chunk
    terminator = "\r" if "\r" in prefix and "\n" not in prefix else "\n"
    remainder = ""
    for chunk in chain([prefix], chunks):
        *lines, last_line = chunk.split(terminator)
        for line in lines:
            yield (remainder + line)[:_MAX_LINE_CHARACTERS] + terminator
            remainder = ""
        remainder = (remainder + last_line)[:_MAX_LINE_CHARACTERS]
    if remainder:
        yield remainder
