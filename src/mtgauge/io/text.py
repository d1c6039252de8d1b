"""Files, pipes and standard input as bytes, text or lines."""

import codecs
import errno
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import webencodings

from mtgauge.data.test_set import MAX_SEGMENT_CHARACTERS, make_length_error
from mtgauge.errors import InputError, OptionError
from mtgauge.io.options import Encodings

STDIN = "-"
MAX_FILE_BYTES = 2**30
"""The limit, after decompression, for a format that cannot be streamed."""

_CHUNK_BYTES = 2**16
_MAGIC_BYTES = 10
_COMPRESSION_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh\d1AY&SY)|(?P<lzma>\xfd7zXZ\0)|(?P<zstd>\x28\xb5\x2f\xfd)"
)
"""Each group is named after its module in `compression`."""
_MAX_TABLE_LINE_CHARACTERS = 20_000_000


def format_path(path: str | Path) -> str:
    return "stdin" if str(path) == STDIN else str(path)


def can_reread(path: str) -> bool:
    return path != STDIN and not path.startswith("/dev/") and Path(path).is_file()


def read_lines(path: str | Path, encoding: Encodings = ()) -> Iterator[str]:
    """Yield one segment per line. LF and CRLF end a line, and CR does if the file has no LF."""
    return chain.from_iterable(_split_lines(path, iterate_text(path, encoding), MAX_SEGMENT_CHARACTERS))


def read_table_lines(path: str | Path, chunks: Iterator[str]) -> Iterator[str]:
    """Like `read_lines`, for `chunks` of text whose lines may hold several segments."""
    return chain.from_iterable(_split_lines(path, chunks, _MAX_TABLE_LINE_CHARACTERS))


def _split_lines(path: str | Path, chunks: Iterator[str], max_length: int) -> Iterator[list[str]]:
    prefix = ""
    while len(prefix) <= MAX_SEGMENT_CHARACTERS + 1 and "\n" not in prefix and (chunk := next(chunks, "")):
        prefix += chunk
    terminator = "\r" if "\r" in prefix and "\n" not in prefix else "\n"
    line_count, remainder = 0, ""
    for chunk in chain([prefix], chunks):
        *lines, remainder = (remainder + chunk).replace("\r\n", terminator).split(terminator)
        if len(remainder) > max_length + 1 or max(map(len, lines), default=0) > max_length:
            index = next(index for index, line in enumerate([*lines, remainder]) if len(line) > max_length)
            raise make_length_error(f"{format_path(path)}, line {line_count + index + 1}")
        yield lines
        line_count += len(lines)
    if remainder:
        yield [remainder.removesuffix("\r")]


def read_bytes(path: str | Path, max_bytes: int | None = None) -> bytes:
    return b"".join(limit_size(path, iterate_bytes(path), max_bytes))


def limit_size[T: (bytes, str)](
    path: str | Path, chunks: Iterable[T], max_length: int | None = None
) -> Iterator[T]:
    """Yield `chunks`, or raise once their total length exceeds `max_length`, by default `MAX_FILE_BYTES`."""
    total_length, max_length = 0, max_length or MAX_FILE_BYTES
    for chunk in chunks:
        if (total_length := total_length + len(chunk)) > max_length:
            raise InputError(
                f"{format_path(path)} is larger than the limit of {max_length >> 20:,} MB for its format. "
                "Split it, or convert it to CSV, JSON Lines or plain text, which have no limit."
            )
        yield chunk


class _ReopeningFile(io.RawIOBase):
    """Holds a file descriptor only during a read, so the number of inputs is not limited by `ulimit -n`."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            byte_count = file.readinto(buffer)
        self._offset += byte_count
        return byte_count


def iterate_bytes(path: str | Path) -> Iterator[bytes]:
    """Yield non-empty chunks of a file's decompressed content."""
    try:
        with ExitStack() as stack:
            file: Any
            if can_reread(str(path)):
                file = io.BufferedReader(_ReopeningFile(Path(path)), _CHUNK_BYTES + _MAGIC_BYTES)
            else:
                file = sys.stdin.buffer if str(path) == STDIN else stack.enter_context(Path(path).open("rb"))
            if magic := _COMPRESSION_MAGIC.match(file.peek(_MAGIC_BYTES)):
                yield from _decompress_file(path, file, str(magic.lastgroup))
            else:
                yield from iter(partial(file.read, _CHUNK_BYTES), b"")
    except OSError as error:
        remedy = "Raise the limit with ulimit -n" if error.errno == errno.EMFILE else "Check the path"
        raise InputError(f"cannot read {format_path(path)}: {error.strerror}. {remedy}.") from None


def _decompress_file(path: str | Path, file: Any, module_name: str) -> Iterator[bytes]:
    from compression import lzma, zlib, zstd

    try:
        with import_module(f"compression.{module_name}").open(file) as stream:
            yield from iter(partial(stream.read, _CHUNK_BYTES), b"")
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(
            f"{format_path(path)} is a damaged {module_name} file ({error}). Copy or compress it again."
        ) from None


def _parse_encodings(encoding: Encodings) -> dict[str, str]:
    """Return encodings by file. The key of the default encoding is ""."""
    entries = [encoding] if isinstance(encoding, str) else encoding
    return {file: name for file, _, name in (entry.rpartition("=") for entry in entries)}


def _covers_path(file: str, path: str | Path) -> bool:
    """Return whether the FILE of an encoding entry is `path` or one of its parent directories."""
    return bool(file) and Path(path).resolve().is_relative_to(Path(file).resolve())


def check_encodings(encoding: Encodings, paths: Sequence[str]) -> None:
    for file, name in _parse_encodings(encoding).items():
        if file and not any(_covers_path(file, path) or _covers_path(path, file) for path in paths):
            raise OptionError(f"--encoding {file}={name}: {file} is not an input. Give an input's path.")


def _get_file_encoding(path: str | Path, encoding: Encodings) -> str | None:
    return next((name for file, name in _parse_encodings(encoding).items() if _covers_path(file, path)), None)


def _get_encoding_name(path: str | Path, encoding: Encodings) -> str:
    return _get_file_encoding(path, encoding) or _parse_encodings(encoding).get("", "utf-8")


def has_encoding(path: str | Path, encoding: Encodings) -> bool:
    return bool(_get_file_encoding(path, encoding)) or "" in _parse_encodings(encoding)


def is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def resolve_encoding(path: str | Path, encoding: Encodings) -> codecs.CodecInfo:
    """Return the codec that `encoding` gives for `path`, which applies if there is no byte-order mark."""
    name = _get_encoding_name(path, encoding)
    try:
        "a".encode(name)
    except LookupError, UnicodeError:
        raise OptionError(f"unknown encoding {name!r}. Try cp1252, gb18030 or shift_jis.") from None
    return codecs.lookup(name)


def iterate_text(path: str | Path, encoding: Encodings = ()) -> Iterator[str]:
    """Yield non-empty chunks of decoded text. `encoding` is as in `ReadOptions`."""
    return decode_chunks(path, iterate_bytes(path), encoding)


def decode_chunks(path: str | Path, chunks: Iterator[bytes], encoding: Encodings) -> Iterator[str]:
    name, codec = _get_encoding_name(path, encoding), resolve_encoding(path, encoding)
    if not _get_file_encoding(path, encoding) and not codec.name.startswith("utf-8"):
        chunks = _reject_utf8(path, name, chunks)
    line = 1
    try:
        for text in webencodings.iter_decode(chunks, webencodings.Encoding(name, codec), errors="strict")[0]:
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise InputError(
                    f"{format_path(path)}, line {line}: a NUL character, so this is not {name} text. "
                    f"Save it as UTF-8, or name its encoding, as in --encoding {path}=utf-16-le."
                )
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        example = "cp1252" if codec.name == "utf-8" else "utf-8"
        raise InputError(
            f"{format_path(path)}, line {line}: this is not valid {name} text. "
            f"Save it as UTF-8, or name its encoding, as in --encoding {path}={example}."
        ) from None


def _reject_utf8(path: str | Path, encoding: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield `chunks`, then raise if they were non-ASCII UTF-8, which most encodings decode without error."""
    decoder, is_ascii, first_chunk = codecs.getincrementaldecoder("utf-8")(), True, next(chunks, b"")
    for chunk in chain([first_chunk], chunks, [b""]):
        yield chunk
        try:
            is_ascii &= decoder.decode(chunk, final=not chunk).isascii()
        except UnicodeDecodeError:
            yield from chunks
            return
    if not is_ascii and not first_chunk.startswith(codecs.BOM_UTF8):
        raise InputError(
            f"{format_path(path)} is valid UTF-8, which --encoding {encoding} would corrupt. "
            f"Give the encoding for each file that has it, as in --encoding FILE={encoding}."
        )
