"""Builds a cross-encoder for training: on a base encoder, or from a trained model."""

import json

import torch

from mtgauge.encoders.hub import PinnedFile
from mtgauge.encoders.xlm_roberta import FIRST_POSITION, read_shape
from mtgauge.errors import OptionError
from mtgauge.models.cross.network import CrossEncoder
from mtgauge.models.cross.settings import WEIGHTS_FILE, NetworkSettings
from mtgauge.models.cross.tokens import POSITION_COUNT
from mtgauge.models.cross.weights import load_weights
from mtgauge.training.cross.settings import Settings
from mtgauge.training.recipe import open_recipe_model


def build_network(settings: Settings) -> CrossEncoder:
    """Return the network to train, with the layers below `settings.trained_layers` frozen."""
    if settings.start:
        network = load_network(settings.start, "model.start", settings.dropout)
    else:
        network = CrossEncoder(_pin_encoder(settings), settings.dropout)
    if settings.trained_layers is not None and settings.trained_layers < len(network.layers):
        network.requires_grad_(False)
        for module in (network.head, network.layers[len(network.layers) - settings.trained_layers :]):
            module.requires_grad_(True)
    return network


def load_network(model: str, recipe_key: str, dropout: float = 0.0) -> CrossEncoder:
    directory = open_recipe_model(model, "cross", recipe_key)
    network = CrossEncoder(NetworkSettings.from_manifest(directory.settings), dropout)
    weights = load_weights(directory.get_file(WEIGHTS_FILE))
    network.load_state_dict({name: torch.from_numpy(tensor) for name, tensor in weights.items()})
    return network


def _pin_encoder(settings: Settings) -> NetworkSettings:
    encoder = str(settings.encoder)
    config_file = PinnedFile.pin_file(encoder, "config.json", settings.revision)
    config = json.loads(config_file.fetch_file().read_bytes())
    required = {
        "model_type": "xlm-roberta",
        "hidden_act": "gelu",
        "max_position_embeddings": POSITION_COUNT + FIRST_POSITION,
    }
    for key, expected in required.items():
        if config.get(key) != expected:
            raise OptionError(
                f"model.encoder: {encoder} has {key}={config.get(key)!r}. Name one with {expected!r}."
            )
    layer_count = config["num_hidden_layers"]
    if settings.layers and settings.layers > layer_count:
        raise OptionError(f"model.layers is {settings.layers}, but {encoder} has {layer_count}. Lower it.")
    shape = read_shape(config, settings.layers or layer_count)
    weights, tokenizer = (
        PinnedFile.pin_file(encoder, name, config_file.revision)
        for name in ("model.safetensors", "tokenizer.json")
    )
    return NetworkSettings(weights, tokenizer, shape, settings.lora_rank)
