"""Sentence vectors for training, computed once and kept on disk for later epochs and resumed runs."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import load_file

from mtgauge.encoders.labse import Labse
from mtgauge.encoders.pretrained import load_pretrained
from mtgauge.encoders.store import fill_through_cache
from mtgauge.models.joint.network import MeanEncoder
from mtgauge.models.joint.prompts import LABSE_WIDTH, Embed, Vectors
from mtgauge.training.pretrained import Encoder, EncoderSettings


def add_disk_cache(identity: str, width: int, embed: Embed, cache_directory: Path) -> Embed:
    path = cache_directory / "sentence-vectors" / f"{identity}.sqlite"

    def embed_with_cache(texts: Sequence[str]) -> Vectors:
        row_indices = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        table = np.zeros((len(row_indices), width), np.float32)
        fill_through_cache(table, list(row_indices), embed, path)
        return table[[row_indices[text] for text in texts]]

    return embed_with_cache


def load_sentence_embedder(name: str, device: torch.device, cache_directory: Path) -> Embed:
    """`name` is "labse" or a mean-pooled Sentence Transformers model. The vectors have unit length."""
    if name == "labse":
        labse = Labse.get_shared()
        return add_disk_cache(labse.identity, LABSE_WIDTH, labse.embed_sentences, cache_directory)
    encoder = Encoder(EncoderSettings(encoder=name, tuning="frozen"))
    mean_encoder, dense_layers = MeanEncoder(encoder.model).to(device).eval(), _load_dense_layers(name)

    @torch.no_grad()
    def embed_texts(texts: Sequence[str]) -> Vectors:
        vectors = mean_encoder.pool_sequences(encoder.tokenise_texts(list(texts))).cpu()
        return torch.nn.functional.normalize(dense_layers(vectors)).numpy()

    # A directory's weights can change under the same name, so the cache key hashes part of each tensor.
    weights = [*mean_encoder.parameters(), *dense_layers.parameters()]
    sample = torch.cat([weight.flatten()[:256].cpu() for weight in weights])
    identity = hashlib.sha256(sample.detach().numpy().tobytes()).hexdigest()[:16]
    return add_disk_cache(identity, embed_texts(["A"]).shape[1], embed_texts, cache_directory)


def _load_dense_layers(name: str) -> torch.nn.Sequential:
    """Load the layers that Sentence Transformers applies after pooling. A plain encoder has none."""

    def fetch_file(filename: str) -> Path:
        return Path(load_pretrained(transformers.utils.cached_file, name, filename=filename))

    has_module_list = load_pretrained(transformers.utils.has_file, name, filename="modules.json")
    layers = torch.nn.Sequential()
    for module in json.loads(fetch_file("modules.json").read_bytes()) if has_module_list else []:
        if module["type"].endswith(".Dense"):
            config = json.loads(fetch_file(f"{module['path']}/config.json").read_bytes())
            weights = load_file(fetch_file(f"{module['path']}/model.safetensors"))
            linear = torch.nn.Linear(config["in_features"], config["out_features"], config["bias"])
            linear.load_state_dict({key.removeprefix("linear."): value for key, value in weights.items()})
            layers.extend([linear, getattr(torch.nn, config["activation_function"].rpartition(".")[2])()])
    return layers
