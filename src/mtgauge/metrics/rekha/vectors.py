"""Word vectors, centred on a constant and quantised to int8 so that cosines are platform-independent."""

import functools
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from mtgauge.data.arrays import FloatArray
from mtgauge.encoders.store import fill_through_cache
from mtgauge.storage import get_cache_directory

Int8Array = NDArray[np.int8]

_MAX_MEMO_SIZE = 100_000
"""About 100 MB."""

CENTRE_FILE = Path(__file__).with_name("centre.safetensors")


class WordVectors(Protocol):
    @property
    def identity(self) -> str:
        """An identifier of the vectors' content, for signatures."""

    def get_vectors(self, texts: Sequence[str]) -> Int8Array:
        """Return one row per word or phrase of the distinct `texts`: zeros for an unknown text."""

    def load_models(self) -> None:
        """Download and convert the files that `get_vectors` needs."""


def normalise_vectors(vectors: NDArray[np.floating]) -> FloatArray:
    norms = np.linalg.norm(vectors.astype(np.float64), axis=-1, keepdims=True)
    return vectors / np.maximum(norms, 1e-30)


def quantise_vectors(vectors: NDArray[np.floating], centre: NDArray[np.floating]) -> Int8Array:
    """Normalise `vectors`, subtract `centre` and scale to int8. A zero vector stays zero."""
    centred = (normalise_vectors(vectors) - centre) * vectors.any(axis=1, keepdims=True)
    max_magnitudes = np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-30)
    return np.rint(centred * 127 / max_magnitudes).astype(np.int8)


def compute_cosines(first: Int8Array, second: Int8Array) -> FloatArray:
    """Return the cosine of each pair of rows, or 0 if either row is zero."""
    compute_dots = functools.partial(np.einsum, "ij,ij->i", dtype=np.int64)
    squared_norms = compute_dots(first, first) * compute_dots(second, second)
    return compute_dots(first, second) / np.sqrt(np.maximum(squared_norms, 1))


class LabseVectors:
    """LaBSE's sentence embedding of each word in isolation. It is stored on disk only with `cache`."""

    def __init__(self, *, cache: bool) -> None:
        from mtgauge.encoders.labse import Labse

        self._labse = Labse.get_shared()
        self._cache = cache
        self._centre = load_file(CENTRE_FILE)["centre"]
        self._memo: dict[str, Int8Array] = {}
        self.identity = f"{self._labse.identity}-{zlib.crc32(self._centre.tobytes()):08x}"
        # Version 0.1.0 stored the vectors of users' words here without being asked.
        for path in (get_cache_directory() / "word-vectors").glob("labse-*.sqlite*"):
            with suppress(OSError):
                path.unlink()

    def load_models(self) -> None:
        self._labse.embed_sentences(["ready"])

    def get_vectors(self, texts: Sequence[str]) -> Int8Array:
        if len(self._memo) > _MAX_MEMO_SIZE:
            self._memo = {}  # Replaced and not cleared, because another thread may be reading it.
        memo = self._memo
        if new_texts := [text for text in texts if text not in memo]:
            table = np.zeros((len(new_texts), len(self._centre)), np.int8)
            path = get_cache_directory() / "rekha-vectors" / f"{self.identity}.sqlite"
            fill_through_cache(table, new_texts, self._encode_texts, path if self._cache else None)
            memo.update(zip(new_texts, table, strict=True))
        return np.array([memo[text] for text in texts], np.int8).reshape(len(texts), len(self._centre))

    def _encode_texts(self, texts: Sequence[str]) -> Int8Array:
        vectors = np.zeros((len(texts), len(self._centre)), np.float32)
        # Every word outside LaBSE's vocabulary has the same vector, and would match all the others.
        if readable := np.flatnonzero(self._labse.is_readable(texts)).tolist():
            vectors[readable] = self._labse.embed_sentences([texts[row] for row in readable])
        return quantise_vectors(vectors, self._centre)


@functools.cache
def get_labse_vectors(cache: bool) -> LabseVectors:
    """Return the process's instance, so that all metrics and calls share its memoised vectors."""
    return LabseVectors(cache=cache)
