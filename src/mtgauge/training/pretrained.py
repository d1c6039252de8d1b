"""Loads Hugging Face models for training, and selects an encoder's trainable weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
import torch
import transformers
from numpy.typing import NDArray
from pydantic import Field
from tokenizers import Tokenizer

from mtgauge.data.arrays import FloatArray
from mtgauge.encoders.pretrained import load_pretrained, load_pretrained_tokenizer
from mtgauge.errors import ModelError, OptionError
from mtgauge.models.joint.network import extract_encoder, get_encoder_class
from mtgauge.models.joint.prompts import configure_tokenizer
from mtgauge.training.data import Split
from mtgauge.training.recipe import Recipe
from mtgauge.training.toml_tables import PositiveInt, Proportion

RowIndices = NDArray[np.int64]


@dataclass(frozen=True, slots=True, kw_only=True)
class EncoderSettings:
    encoder: str
    """A name on the Hugging Face hub, or a directory, such as one that `mtgauge pretrain` wrote."""
    layers: PositiveInt | None = None
    """Keep only the first layers."""
    max_tokens: Annotated[int, Field(ge=32)] = 512
    tuning: Literal["full", "lora", "frozen"] = "full"
    lora_rank: PositiveInt = 16
    freeze_embeddings: bool = False
    """Word embeddings are most of a small multilingual encoder's parameters and optimiser state."""
    encoder_dropout: Proportion | None = None
    """Overrides the encoder's configured dropout."""
    gradient_checkpointing: bool = False


class Encoder:
    """A pretrained encoder and its tokeniser, set up for training."""

    def __init__(self, settings: EncoderSettings) -> None:
        self.settings, name = settings, settings.encoder
        self.config = _load_config(settings)
        load_model = get_encoder_class(self.config).from_pretrained
        options = {"config": self.config, "dtype": torch.float32, "output_loading_info": True}
        model, loading_info = load_pretrained(load_model, name, **options)
        if missing := sorted(key for key in loading_info["missing_keys"] if "pooler" not in key):
            raise ModelError(f"{name} has no weights for {missing[0]}. Name a pretrained encoder.")
        self._full_model, self.model = model, extract_encoder(model)
        self._pretrained_tokenizer = load_pretrained_tokenizer(name)
        if not hasattr(self._pretrained_tokenizer, "backend_tokenizer"):
            raise ModelError(f"{name} has no tokenizer.json, which scoring needs. Choose another encoder.")
        self.tokenizer: Tokenizer = configure_tokenizer(self._pretrained_tokenizer.backend_tokenizer)
        self.max_tokens = min(settings.max_tokens, _count_positions(self.model) or settings.max_tokens)
        self._adapters = self._configure_tuning()

    def _configure_tuning(self) -> Any:
        settings = self.settings
        if settings.gradient_checkpointing:
            self.model.activation_checkpointing_enable({"use_reentrant": False})
        if settings.tuning == "lora":
            import peft

            rank = settings.lora_rank
            config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
            return peft.get_peft_model(self.model, config)
        self.model.requires_grad_(settings.tuning == "full")
        if settings.freeze_embeddings:
            self.model.get_input_embeddings().requires_grad_(False)
        return None

    def tokenise_texts(self, texts: list[str]) -> list[list[int]]:
        """Return each text's token ids, truncated to `max_tokens`."""
        return [encoding.ids[: self.max_tokens] for encoding in self.tokenizer.encode_batch_fast(texts)]

    def merge_adapters(self) -> None:
        """Merge any LoRA adapters into the weights, and move the model to the CPU."""
        if self._adapters is not None:
            self._adapters.merge_and_unload()
            self._adapters = None
        self.model.to("cpu").eval()

    def save_pretrained(self, directory: Path) -> None:
        self.merge_adapters()
        self._full_model.save_pretrained(directory)
        self._pretrained_tokenizer.save_pretrained(directory)


class EncoderLearner[Settings: EncoderSettings](ABC):
    """The part of `training.learner.Learner` that the joint and contrastive architectures share."""

    start_model = None

    def __init__(self, recipe: Recipe[Settings], split: Split, device: torch.device) -> None:
        self.settings, self.batch_size = recipe.model, recipe.training.batch_size
        self.rows, self.device = split.train, device
        self.encoder = Encoder(self.settings)

    def build_batches(self, seed: int) -> list[RowIndices]:
        indices = np.random.default_rng(seed).permutation(len(self.rows))
        return np.split(indices, range(self.batch_size, len(indices), self.batch_size))

    def predict_scores(self, rows: pl.DataFrame) -> FloatArray:
        return torch.cat(list(map(self._score_rows, rows.iter_slices(256)))).cpu().double().numpy()

    @abstractmethod
    def _score_rows(self, rows: pl.DataFrame) -> torch.Tensor: ...


def _load_config(settings: EncoderSettings) -> Any:
    config = load_pretrained(transformers.AutoConfig.from_pretrained, settings.encoder)
    if settings.layers:
        if settings.layers > (layer_count := config.num_hidden_layers):
            raise OptionError(
                f"model.layers is {settings.layers}, but {settings.encoder} has {layer_count}. Lower it."
            )
        config.num_hidden_layers = settings.layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: settings.layers]
    dropout = 0.0 if settings.tuning == "frozen" else settings.encoder_dropout
    if dropout is not None:
        for key, value in config.to_dict().items():
            if "dropout" in key and isinstance(value, float):
                setattr(config, key, dropout)
    return config


def _count_positions(model: Any) -> int | None:
    """Return the number of position embeddings, or None for relative positions such as T5's."""
    position_count = getattr(model.config, "max_position_embeddings", None)
    embeddings = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    # RoBERTa's positions start after the padding token's.
    padding_index = getattr(embeddings, "padding_idx", None)
    return position_count and position_count - (0 if padding_index is None else padding_index + 1)
