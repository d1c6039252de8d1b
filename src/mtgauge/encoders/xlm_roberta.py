"""The token ids, tokenizer and configuration of XLM-R, the encoder of cross-encoders and of COMET."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from mtgauge.encoders.bert import Shape

START, PAD, END, UNKNOWN = range(4)
FIRST_POSITION = PAD + 1
"""The index of the first token's position embedding. That of a padding token is `PAD`."""


def load_tokenizer(path: Path) -> Tokenizer:
    """Disable the truncation and padding that a tokenizer.json may configure."""
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def read_shape(config: Mapping[str, Any], layer_count: int) -> Shape:
    """Return the shape of the first `layer_count` layers, given a parsed config.json."""
    return Shape(
        layers=layer_count,
        width=config["hidden_size"],
        inner_width=config["intermediate_size"],
        heads=config["num_attention_heads"],
        epsilon=config["layer_norm_eps"],
    )
