"""LaBSE (Feng et al. 2020), the encoder of the aligned model and of Rekha's word vectors."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file
from tokenizers import Encoding

from mtgauge.encoders.batches import map_sequences
from mtgauge.encoders.bert import Bert, Shape, States
from mtgauge.encoders.bert_weights import Precision, convert_weights, write_tensors
from mtgauge.encoders.cache import prepare_cache_directory
from mtgauge.encoders.hub import PinnedFile
from mtgauge.encoders.layer_graphs import locate_layer_graph
from mtgauge.encoders.wordpiece import UNKNOWN, WordPiece, write_vocabulary

_pin_file = functools.partial(
    PinnedFile, "sentence-transformers/LaBSE", "836121a0533e5664b21c7aacc5d22951f2b8b25b"
)
WEIGHTS = _pin_file(
    "model.safetensors", "1.9 GB", "77d8e1f2dbab6eb5d3c261ce9d3dbf1e3c69e02938c95f934f94f42c22dfa31f"
)
DENSE = _pin_file(
    "2_Dense/model.safetensors", "2 MB", "f866c945fa2147ce4940c8ead0b4b20af4217e0f4664bd35f41c2a0967c4fe77"
)
TOKENIZER = _pin_file(
    "tokenizer.json", "10 MB", "d09046654dc5151fc313613f16768b6ecc1e5e3bddbc9c8aca209a5f23fe3cd3"
)
SHAPE = Shape(layers=12, width=768, inner_width=3072, heads=12, epsilon=1e-12)
START, END = 101, 102
MAX_TOKENS = 510
_LANGUAGE_CODES = """
af am ar as az be bg bn bo bs ca ceb co cs cy da de el en eo es et eu fa fi fil fr fy ga gd gl gu ha haw he
hi hmn hr ht hu hy id ig is it ja jv ka kk km kn ko ku ky la lb lo lt lv mg mi mk ml mn mr ms mt my nb ne nl
no ny or pa pl pt ro ru rw si sk sl sm sn so sq sr st su sv sw ta te tg th tk tl tr tt ug uk ur uz vi wo xh
yi yo zh zu
"""
LANGUAGES = frozenset(_LANGUAGE_CODES.split())
"""The 109 languages of its training data, with fil for tl and nb for no."""
_VOCABULARY_SIZE = 501_153
_CONVERSION_VERSION = 2
"""Increment when the prepared directory's contents change."""


class Labse:
    """Nothing is fetched or loaded until it is needed."""

    def __init__(self, precision: Precision = "int8") -> None:
        self.precision: Precision = precision
        self.identity = f"labse-{WEIGHTS.sha256[:8]}-{precision}"

    @staticmethod
    def get_shared(precision: Precision = "int8") -> Labse:
        """Return one instance per process, so that metrics share its memory."""
        return _create_shared(precision)

    @functools.cached_property
    def directory(self) -> Path:
        name = f"{self.identity}-v{_CONVERSION_VERSION}"
        return prepare_cache_directory(name, self._build_directory, (WEIGHTS, DENSE, TOKENIZER))

    @functools.cached_property
    def bert(self) -> Bert:
        return Bert(self.directory, SHAPE, locate_layer_graph(SHAPE, self.precision))

    @functools.cached_property
    def _word_piece(self) -> WordPiece:
        return WordPiece(self.directory)

    def tokenise_texts(self, texts: Sequence[str]) -> list[Encoding]:
        """Return encodings without the start and end tokens."""
        return self._word_piece.encode_texts(texts)

    def read_word_embeddings(self, ids: NDArray[np.int64]) -> NDArray[Any]:
        """Return rows of the embedding table as stored, so int8 rows lack their scales."""
        # Mapped for this call only: over a large corpus the whole table would become resident.
        return np.load(self.directory / "words.npy", mmap_mode="r")[ids]

    def is_readable(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """Return whether the vocabulary covers all of each text."""
        return np.array([UNKNOWN not in encoding.ids for encoding in self.tokenise_texts(texts)], bool)

    def embed_sentences(self, texts: Sequence[str]) -> States:
        """Return one unit vector per text. A text over `MAX_TOKENS` gets the mean of its windows' vectors."""
        bert, pooling = self.bert, load_file(self.directory / "pooling.safetensors")

        def pool_batch(ids: NDArray[np.int64]) -> list[States]:
            vectors = bert.compute_last_layer(bert.embed_tokens(ids))[:, 0]
            for layer in ("pooler", "dense"):
                weight, bias = pooling[f"{layer}.weight"], pooling[f"{layer}.bias"]
                # Row by row and without BLAS, whose sums depend on the batch and the threads.
                vectors = np.tanh(np.stack([np.einsum("oi,i->o", weight, row) for row in vectors]) + bias)
            return list(vectors * np.float32(ids.shape[1]))

        index_by_text = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        text_indices, windows = [], []
        for index, encoding in enumerate(self.tokenise_texts(list(index_by_text))):
            ids = encoding.ids
            for start in range(0, len(ids) or 1, MAX_TOKENS):
                text_indices.append(index)
                windows.append([START, *ids[start : start + MAX_TOKENS], END])
        sums = np.zeros((len(index_by_text), SHAPE.width), np.float32)
        vectors = map_sequences(pool_batch, windows, "Embedding")
        for text_index, vector in zip(text_indices, vectors, strict=True):
            sums[text_index] += vector
        return (sums / np.linalg.norm(sums, axis=1, keepdims=True))[[index_by_text[text] for text in texts]]

    def _build_directory(self, directory: Path) -> None:
        weights, dense = WEIGHTS.fetch_file(), load_file(DENSE.fetch_file())
        write_vocabulary(TOKENIZER.fetch_file(), directory)
        with safe_open(weights, "numpy") as model:
            convert_weights(
                model.get_slice,
                directory,
                layers=SHAPE.layers,
                vocabulary=_VOCABULARY_SIZE,
                precision=self.precision,
            )
            pooling = {name.replace("linear", "dense"): tensor for name, tensor in dense.items()}
            for parameter in ("weight", "bias"):
                pooling[f"pooler.{parameter}"] = model.get_tensor(f"pooler.dense.{parameter}")
        write_tensors(pooling, directory / "pooling.safetensors")


_create_shared = functools.cache(Labse)
