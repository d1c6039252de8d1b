import functools
import json
import shutil

import pytest
import tokenizers
import torch
import transformers

from mtgauge.encoders.bert_network import export_layer
from mtgauge.training.recipe import load_recipe

RECIPE = """
architecture = "cross"
[data]
development = 0.25
use = [{{ scale = [-25, 0] }}]
[model]
encoder = "{encoder}"
lora_rank = 0
dropout = 0.0
failures = 0
[training]
epochs = 12
batch_size = 16
rate = 5e-3
evaluations = 1
"""


@pytest.fixture(autouse=True)
def _isolate_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module", autouse=True)
def _cache_layer_graphs(tmp_path_factory):
    """A layer's graph holds no weights and takes seconds to export, so each distinct one is exported once."""

    @functools.cache
    def export_once(shape, *arguments):
        export_layer(shape, path := tmp_path_factory.mktemp("graph") / "layer.onnx", *arguments)
        return path

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "mtgauge.models.cross.network.export_layer",
            lambda shape, path, *arguments: shutil.copyfile(export_once(shape, *arguments), path),
        )
        yield


@pytest.fixture(scope="session")
def tiny_xlmr(tmp_path_factory):
    """A random XLM-R whose vocabulary is that of `toy_judgements`."""
    directory = tmp_path_factory.mktemp("xlmr")
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = [*special, "▁bad", "▁", *(f"▁w{number}" for number in range(40))]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], 3))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(special)
    tokenizer.save(str(directory / "tokenizer.json"))
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.XLMRobertaConfig(
        vocab_size=len(pieces), max_position_embeddings=514, type_vocab_size=1, initializer_range=0.1, **sizes
    )
    transformers.XLMRobertaModel(config).save_pretrained(directory)
    assert json.loads((directory / "config.json").read_text())["pad_token_id"] == 1
    return directory


@pytest.fixture(scope="session")
def load_cross_recipe(tmp_path_factory, tiny_xlmr):
    path = tmp_path_factory.mktemp("recipe") / "cross.toml"
    path.write_text(RECIPE.format(encoder=tiny_xlmr.as_posix()))
    return lambda *settings: load_recipe(path, settings)
