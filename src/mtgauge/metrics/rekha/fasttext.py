"""fastText word vectors, which the paper uses. A file is indexed once, and then memory-mapped."""

import json
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.encoders.cache import prepare_cache_directory
from mtgauge.encoders.hub import download_file, is_hub_name, locate_file
from mtgauge.encoders.store import hash_text
from mtgauge.errors import ModelError, OptionError
from mtgauge.metrics.rekha.fasttext_files import Matrix, SubwordLayout, read_bin, read_vec
from mtgauge.metrics.rekha.vectors import Int8Array, normalise_vectors, quantise_vectors
from mtgauge.progress import track_progress
from mtgauge.storage import compute_file_stamp, compute_sha256
from mtgauge.text.normalise import normalise_text

_SUFFIXES = (".vec", ".vec.gz", ".bin")
_CENTRE_WORD_COUNT = 10_000
_TRIGRAM_WORD_COUNT = 200_000
_INDEX_FORMAT = 1


def locate_vectors(setting: str, language: str | None) -> Path:
    """Return the file for `setting`: a path, `owner/repository`, `hf://owner/repository/file`, `fasttext`."""
    if setting.lower() == "fasttext":
        if not language:
            raise OptionError("vectors=fasttext needs the target language. Name it with -l, or give a file.")
        return download_file(f"facebook/fasttext-{language}-vectors", "model.bin")
    if match := re.fullmatch(r"hf://([\w.-]+/[\w.-]+)(?:/(.+))?", setting):
        return download_file(match[1], match[2] or "model.bin")
    path = Path(setting).expanduser()
    if path.is_file() and path.name.lower().endswith(_SUFFIXES):
        return path
    if is_hub_name(setting) and not path.name.lower().endswith(_SUFFIXES):
        return locate_file(setting, "model.bin")
    raise OptionError(
        f"there are no word vectors at {setting!r}. Give labse, none, fasttext, an existing "
        f"{', '.join(_SUFFIXES)} file, or hf://owner/repository/file."
    )


class FastTextVectors:
    """Keys are normalised lower-case words. Of several spellings with one key, the most frequent is used."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def identity(self) -> str:
        return f"fasttext-{self._metadata['sha256'][:12]}"

    def load_models(self) -> None:
        _ = self._directory

    def get_vectors(self, texts: Sequence[str]) -> Int8Array:
        centre = np.load(self._directory / "centre.npy")
        words = list(dict.fromkeys(word for text in texts for word in text.split()))
        unit_vectors = dict(zip(words, normalise_vectors(self.compute_raw_vectors(words)), strict=True))
        vectors = np.zeros((len(texts), len(centre)))
        for row, text in enumerate(texts):
            parts = [unit_vectors[word] for word in text.split()]
            if all(part.any() for part in parts):
                vectors[row] = sum(parts)
        return quantise_vectors(vectors, centre)

    def compute_raw_vectors(self, words: Sequence[str]) -> Matrix:
        """Return the vectors as fastText computes them, or zeros for a word that the file does not cover."""
        indices = _find_indices(np.load(self._directory / "keys.npy", "r"), words)
        rows = np.where(indices >= 0, np.load(self._directory / "rows.npy", "r")[indices], -1)
        if not self._metadata["subwords"]:
            values = np.memmap(self._directory / "vectors", np.float32, "r")
            return values.reshape(-1, self._metadata["width"])[rows] * (rows >= 0)[:, None]
        subwords = SubwordLayout(**self._metadata["subwords"])
        trigrams = np.load(self._directory / "trigrams.npy", "r")
        matrix, vectors = subwords.map_matrix(self._path), np.zeros((len(words), subwords.width), np.float32)
        for index, (word, row) in enumerate(zip(words, rows.tolist(), strict=True)):
            # Any string hashes to buckets, but they are trained only for n-grams of real words.
            has_known_trigrams = row < 0 and (_find_indices(trigrams, _list_trigrams([word])) >= 0).all()
            if row >= 0 or (has_known_trigrams and subwords.list_ngram_rows(word)):
                vectors[index] = _compose_vector(matrix, subwords, word, row)
        return vectors

    @cached_property
    def _directory(self) -> Path:
        try:
            name = f"fasttext-{compute_file_stamp(self._path)}-v{_INDEX_FORMAT}"
            return prepare_cache_directory(name, self._build_index)
        except (OSError, EOFError, zlib.error) as error:
            raise ModelError(
                f"could not index {self._path}: {error}. Check that the file is complete and that the cache "
                "directory has free space."
            ) from error

    @cached_property
    def _metadata(self) -> dict[str, Any]:
        return json.loads((self._directory / "facts.json").read_text(encoding="utf-8"))

    def _build_index(self, directory: Path) -> None:
        subwords = None
        with track_progress(f"Indexing {self._path.name}", None) as advance:
            if self._path.suffix.lower() == ".bin":
                words, subwords = read_bin(self._path)
                matrix = subwords.map_matrix(self._path)
                top_words = enumerate(words[:_CENTRE_WORD_COUNT])
                frequent = np.array([_compose_vector(matrix, subwords, word, row) for row, word in top_words])
                trigrams = _list_trigrams(map(_fold_word, words[:_TRIGRAM_WORD_COUNT]))
                np.save(directory / "trigrams.npy", np.unique(_hash_texts(trigrams)))
            else:
                words = []
                with (directory / "vectors").open("wb") as file:
                    for block, vectors in read_vec(self._path):
                        if not words:
                            frequent = vectors[:_CENTRE_WORD_COUNT]
                        words += block
                        vectors.tofile(file)
                        advance(len(block))
            keys, rows = np.unique(_hash_texts(map(_fold_word, words)), return_index=True)
            sha256 = compute_sha256(self._path)
        np.save(directory / "keys.npy", keys)
        np.save(directory / "rows.npy", rows)
        np.save(directory / "centre.npy", normalise_vectors(frequent).mean(axis=0))
        metadata = {"sha256": sha256, "width": frequent.shape[1], "subwords": subwords and asdict(subwords)}
        (directory / "facts.json").write_text(json.dumps(metadata), encoding="utf-8")


def _compose_vector(matrix: Matrix, subwords: SubwordLayout, word: str, row: int) -> Matrix:
    return matrix[subwords.list_ngram_rows(word) + ([row] if row >= 0 else [])].mean(axis=0)


def _fold_word(word: str) -> str:
    return normalise_text(word).lower()


def _list_trigrams(words: Iterable[str]) -> list[str]:
    return list({f"<{word}>"[start : start + 3] for word in words for start in range(len(word))})


def _hash_texts(texts: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash_text, texts), np.int64)


def _find_indices(keys: NDArray[np.int64], texts: Sequence[str]) -> NDArray[np.intp]:
    """Return the index of each text's hash in the sorted `keys`, or -1."""
    hashes = _hash_texts(texts)
    nearest = np.minimum(np.searchsorted(keys, hashes), len(keys) - 1)
    return np.where(keys[nearest] == hashes, nearest, -1)
