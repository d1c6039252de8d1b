"""LaBSE's tokeniser, which avoids the one-second load of 501,153 word pieces.

The pieces are stored in a trie, and each call builds a tokeniser of only those that its texts use.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import marisa_trie
import numpy as np
from tokenizers import Encoding, Tokenizer, models, normalizers, pre_tokenizers

UNKNOWN = 100
_CONTINUATION_PREFIX = "##"
_MAX_WORD_LENGTH = 100


def write_vocabulary(tokenizer_file: Path, directory: Path) -> None:
    ids = json.loads(tokenizer_file.read_bytes())["model"]["vocab"]
    trie = marisa_trie.Trie(ids)
    (directory / "pieces.trie").write_bytes(trie.tobytes())
    ids_by_key = [ids[trie.restore_key(key)] for key in range(len(trie))]
    np.save(directory / "piece-ids.npy", np.array(ids_by_key, np.int32))


class WordPiece:
    def __init__(self, directory: Path) -> None:
        # `Trie.mmap` cannot open a non-ASCII path on Windows.
        self._trie = marisa_trie.Trie().frombytes((directory / "pieces.trie").read_bytes())
        self._ids = np.load(directory / "piece-ids.npy")
        self._normaliser = normalizers.BertNormalizer(lowercase=False)
        self._pre_tokenizer = pre_tokenizers.BertPreTokenizer()

    def encode_texts(self, texts: Sequence[str]) -> list[Encoding]:
        """Return encodings without the start and end tokens. A literal "[SEP]" is ordinary text."""
        joined = " ".join({token for text in texts for token in text.split(" ")})
        splits = self._pre_tokenizer.pre_tokenize_str(self._normaliser.normalize_str(joined))
        words = {word for word, _ in splits if len(word) <= _MAX_WORD_LENGTH}
        pieces = {piece for word in words for piece in self._iterate_pieces(word)}
        ids = {piece: int(self._ids[self._trie[piece]]) for piece in pieces} | {"[UNK]": UNKNOWN}
        model = models.WordPiece(ids, unk_token="[UNK]", max_input_chars_per_word=_MAX_WORD_LENGTH)
        tokenizer = Tokenizer(model)
        tokenizer.normalizer, tokenizer.pre_tokenizer = self._normaliser, self._pre_tokenizer
        return tokenizer.encode_batch(list(texts))

    def _iterate_pieces(self, word: str) -> Iterator[str]:
        """Yield the pieces of `word` by greedy longest-prefix matching."""
        prefix = ""
        while word and (piece := max(self._trie.prefixes(prefix + word), key=len, default=""))[len(prefix) :]:
            yield piece
            word, prefix = word[len(piece) - len(prefix) :], _CONTINUATION_PREFIX
