"""Variable-length sequences packed into one int32 array, the input format of the compiled loops."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from mtgauge.errors import InputError

IntArray = NDArray[np.int32]


@dataclass(frozen=True, slots=True)
class PackedArray:
    """Sequence `i` is `symbols[offsets[i]:offsets[i + 1]]`."""

    symbols: IntArray
    offsets: IntArray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> IntArray:
        return np.diff(self.offsets)

    def to_lists(self, indices: IntArray) -> Iterator[list[int]]:
        starts, ends = self.offsets[indices].tolist(), self.offsets[indices + 1].tolist()
        return (self.symbols[start:end].tolist() for start, end in zip(starts, ends, strict=True))


def compute_offsets(sequences: Sequence[Sized]) -> IntArray:
    """Return the start offset of each sequence in their concatenation, then the total length."""
    offsets = np.zeros(len(sequences) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, sequences), np.int64, len(sequences)), out=offsets[1:])
    if offsets[-1] >= 2**28:
        raise InputError(
            f"{len(sequences):,} consecutive texts have {offsets[-1]:,} characters, and the limit is "
            f"{2**28:,}. Put one sentence or paragraph on each line."
        )
    return offsets.astype(np.int32)


def pack_ids(sequences: Sequence[Sequence[int]]) -> PackedArray:
    """Pack sequences of 32-bit ids."""
    offsets = compute_offsets(sequences)
    return PackedArray(np.fromiter(chain.from_iterable(sequences), np.int32, offsets[-1]), offsets)


def pack_text(texts: Sequence[str]) -> PackedArray:
    """Pack texts as their code points."""
    offsets = compute_offsets(texts)
    return PackedArray(np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.int32), offsets)


def get_address(array: IntArray) -> int:
    """Return the address of the array's buffer. The caller must keep `array` alive while using it."""
    if array.dtype != np.int32 or not array.flags.c_contiguous:
        raise TypeError(f"expected a contiguous int32 array, not {array.dtype} with strides {array.strides}")
    return array.ctypes.data
