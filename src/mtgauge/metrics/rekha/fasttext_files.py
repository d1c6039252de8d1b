"""Readers of fastText's formats: `.vec`, with one text line per word, and `.bin`, the complete model."""

import gzip
import mmap
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtgauge.errors import ModelError

Matrix = NDArray[np.float32]

_LINES_PER_BLOCK = 10_000
_MAGIC = 793712314
# The magic number and version; twelve settings and a sampling threshold; the dictionary's five sizes.
_HEADER = struct.Struct("<2i12id3i2q")
_ENTRY_TRAILER_BYTES = 9
"""The size of the count and type that follow a dictionary entry's word."""
_MATRIX_HEADER = struct.Struct("<?2q")


def read_vec(path: Path) -> Iterator[tuple[list[str], Matrix]]:
    """Yield blocks of words with their vectors. Only LF ends a line: words may contain other whitespace."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="\n") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if not line.isspace())
        if not (first := next(lines, None)):
            raise ModelError(f"{path} contains no vectors. Give fastText vectors as .vec, .vec.gz or .bin.")
        fields = first[1].split()
        has_header = len(fields) == 2 and all(map(str.isdecimal, fields))
        width = int(fields[1]) if has_header else len(fields) - 1
        entries, vector_count = lines if has_header else chain([first], lines), 0
        while block := list(islice(entries, _LINES_PER_BLOCK)):
            vector_count += len(block)
            yield [line.partition(" ")[0] for _, line in block], _parse_block(path, block, width)
    if has_header and vector_count < max(int(fields[0]), 1):
        raise ModelError(
            f"{path} contains {vector_count:,} vectors, fewer than its first line declares. "
            "Download it again, or correct that line if you truncated the file on purpose."
        )


def _parse_block(path: Path, block: Sequence[tuple[int, str]], width: int) -> Matrix:
    numbers = [line.partition(" ")[2].strip() or "none" for _, line in block]
    try:
        vectors = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
        if vectors.shape == (len(block), width) and np.isfinite(vectors).all():
            return vectors
    except ValueError:
        pass
    if len(block) > 1:
        return np.concatenate([_parse_block(path, [entry], width) for entry in block])
    raise ModelError(
        f"{path}, line {block[0][0]}: expected a word and {max(width, 1)} numbers, separated by spaces. "
        "Give fastText vectors as .vec, .vec.gz or .bin."
    )


@dataclass(frozen=True, slots=True)
class SubwordLayout:
    """The layout of a `.bin` file's input matrix: one row per word, then one per n-gram bucket."""

    offset: int
    width: int
    words: int
    buckets: int
    shortest: int
    longest: int

    def map_matrix(self, path: Path) -> Matrix:
        return np.memmap(path, "<f4", "r", self.offset, (self.words + self.buckets, self.width))

    def list_ngram_rows(self, word: str) -> list[int]:
        """Return the matrix rows of the character n-grams of `word`."""
        delimited, rows = f"<{word}>", []
        for start in range(len(delimited) if self.buckets else 0):
            hashed = 2166136261
            for length, character in enumerate(delimited[start : start + self.longest], 1):
                # FNV-1a, but over signed bytes.
                for byte in character.encode():
                    hashed = (hashed ^ (byte if byte < 128 else byte - 256)) * 16777619 & 0xFFFFFFFF
                if length >= self.shortest and not (length == 1 and start in (0, len(delimited) - 1)):
                    rows.append(self.words + hashed % self.buckets)
        return rows


def read_bin(path: Path) -> tuple[list[str], SubwordLayout]:
    """Return the model's words, most frequent first, and the layout of its input matrix."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            magic, version, width, *settings = _HEADER.unpack_from(data)
            buckets, shortest, longest, _, _, entries, word_count, _, _, pruned = settings[7:]
            if magic != _MAGIC or version not in (11, 12):
                raise ValueError("its magic number or version is unknown")
            words, offset = [], _HEADER.size
            for _ in range(entries):
                if (end := data.find(b"\0", offset)) < 0:
                    raise ValueError("it ends inside its dictionary")
                words.append(data[offset:end].decode(errors="replace"))
                offset = end + 1 + _ENTRY_TRAILER_BYTES
            offset += 8 * max(pruned, 0)
            quantised, *shape = _MATRIX_HEADER.unpack_from(data, offset)
            if quantised or pruned >= 0:
                raise ValueError("it is quantised")
            offset += _MATRIX_HEADER.size
            if shape != [word_count + buckets, width] or offset + 4 * shape[0] * width > len(data):
                raise ValueError("it is truncated")
    except (ValueError, struct.error) as error:
        raise ModelError(
            f"{path} is not a valid fastText model: {error}. Download it again, or give its .vec file."
        ) from error
    return words[:word_count], SubwordLayout(offset, width, word_count, buckets, shortest, longest)
