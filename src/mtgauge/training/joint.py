"""Trains the paper's regressor: mean squared error on the scaled human score."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import polars as pl
import torch
from safetensors.torch import save_file

from mtgauge.encoders.export import export_graph
from mtgauge.encoders.labse import Labse
from mtgauge.models.joint import prompts
from mtgauge.models.joint.network import Regressor
from mtgauge.models.joint.prompts import LABSE_WIDTH, Texts, Window
from mtgauge.training.data import Split
from mtgauge.training.pretrained import EncoderLearner, EncoderSettings, RowIndices
from mtgauge.training.recipe import Recipe
from mtgauge.training.toml_tables import PositiveInt, Proportion
from mtgauge.training.vectors import load_sentence_embedder

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings(EncoderSettings):
    labse: bool = False
    """The paper's "+ Emb."."""
    hidden: tuple[PositiveInt, ...] = (384, 96)
    dropout: Proportion = 0.1


class Learner(EncoderLearner[Settings]):
    def __init__(self, recipe: Recipe[Settings], split: Split, device: torch.device, cache: Path) -> None:
        super().__init__(recipe, split, device)
        settings = recipe.model
        self.network = Regressor(self.encoder.model, settings.hidden, settings.labse, settings.dropout)
        # Initialising the bias at the mean target avoids large, uninformative early gradients in the encoder.
        mean_target = np.clip(self.rows["target"].to_numpy().mean(), 0.01, 0.99)
        torch.nn.init.constant_(self.network.head.output.bias, math.log(mean_target / (1 - mean_target)))
        for (name,), rows in split.development.group_by("set", maintain_order=True):
            windows = self._build_windows(rows.head(50))
            if text := prompts.find_unreadable_text(self.encoder.tokenizer, windows):
                logger.warning("The encoder cannot read %r in %s, and will not score it.", text[:30], name)
        self.embed = load_sentence_embedder("labse", device, cache) if settings.labse else None
        if self.embed:
            for rows in pl.concat([split.train, split.development]).iter_slices():
                prompts.compute_hints(self._build_windows(rows), self.embed)

    def _build_windows(self, rows: pl.DataFrame) -> list[Window]:
        texts = map(Texts._make, rows.select(Texts._fields).iter_rows())
        return prompts.build_windows(self.encoder.tokenizer, texts, self.encoder.max_tokens)

    def compute_loss(self, batch: RowIndices) -> torch.Tensor:
        rows = self.rows[batch]
        target, weight = (rows[name].to_torch().float().to(self.device) for name in ("target", "weight"))
        return (weight * (self._score_rows(rows) - target).square()).mean()

    def _score_rows(self, rows: pl.DataFrame) -> torch.Tensor:
        windows = self._build_windows(rows)
        vectors = torch.from_numpy(prompts.compute_hints(windows, self.embed)) if self.embed else None
        scores = self.network([window.ids for window in windows], vectors)
        row_indices = torch.tensor([window.row for window in windows], device=self.device)
        weighted = scores * scores.new_tensor(prompts.compute_window_weights(windows))
        return scores.new_zeros(len(rows)).index_add(0, row_indices, weighted)

    def export_model(self, directory: Path) -> Mapping[str, Any]:
        self.encoder.merge_adapters()
        encoder, head = self.network.to("cpu").children()
        ids = torch.tensor(self.encoder.tokenise_texts(["An example of a text."] * 2))
        _export_module(encoder, {"ids": ids}, {0: "batch", 1: "length"}, directory / "encoder")
        example = {"pooled": torch.zeros(2, self.encoder.config.hidden_size)}
        if self.settings.labse:
            example["hints"] = torch.zeros(2, 3 * LABSE_WIDTH)
        _export_module(head, example, {0: "batch"}, directory / "head")
        self.encoder.config.to_json_file(directory / "config.json")
        self.encoder.tokenizer.save(str(directory / "tokenizer.json"), pretty=False)
        return {
            "max_tokens": self.encoder.max_tokens,
            "hidden": self.settings.hidden,
            "labse": Labse.get_shared().identity if self.settings.labse else None,
        }


def _export_module(
    module: torch.nn.Module, example: dict[str, torch.Tensor], axes: dict[int, str], stem: Path
) -> None:
    graph = stem.with_suffix(".onnx")
    export_graph(module, example, dict.fromkeys(example, axes), ["output"], graph)
    used_names = {tensor.name for tensor in onnx.load(graph, load_external_data=False).graph.initializer}
    weights = {name: value.contiguous() for name, value in module.state_dict().items() if name in used_names}
    save_file(weights, stem.with_suffix(".safetensors"))
