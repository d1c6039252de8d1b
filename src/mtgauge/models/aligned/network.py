"""The aligned model's three networks together, and their export."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mtgauge.encoders.export import export_graph
from mtgauge.encoders.labse import SHAPE
from mtgauge.models.aligned.alignment import WIDTHS, Aligner, Views
from mtgauge.models.aligned.examples import CONTENT, CONTEXT, FEATURES, SIDES
from mtgauge.models.aligned.head import Head


class Network(nn.Module):
    def __init__(self, settings: Mapping[str, Any], dropout: float = 0.0) -> None:
        super().__init__()
        self.views = Views()
        self.aligner = Aligner()
        self.head = Head(settings["members"], settings["width"], settings["content"], dropout)

    def export(self, directory: Path) -> None:
        """Write `views.onnx`, `aligner.onnx` and `head.onnx`, which hold no weights."""
        states = {"states": torch.zeros(5, 2, SHAPE.width)}
        export_graph(self.views, states, {"states": {0: "tokens"}}, ["views"], directory / "views.onnx")

        texts, axes = {}, {}
        for prefix, token_count in (("", 5), ("other_", 7)):
            texts[f"{prefix}views"] = torch.zeros(token_count, sum(WIDTHS))
            texts[f"{prefix}symbols"] = torch.arange(token_count)
            axes[f"{prefix}views"] = axes[f"{prefix}symbols"] = {0: f"{prefix}tokens"}
        outputs = ["features", "other_features", "partners"]
        export_graph(self.aligner, texts, axes, outputs, directory / "aligner.onnx")

        row = {"context": torch.ones(1, CONTEXT), "partners": torch.zeros(5, dtype=torch.int64)}
        axes = {"partners": {0: "hypothesis"}}
        for side, token_count in zip(SIDES, (5, 7), strict=True):
            tokens = {
                f"{side}_features": torch.ones(token_count, FEATURES),
                f"{side}_content": torch.zeros(token_count, CONTENT),
                f"{side}_rows": torch.zeros(token_count, dtype=torch.int64),
            }
            row |= tokens
            axes |= {name: {0: side} for name in tokens}
        export_graph(self.head, row, axes, [f"{side}_masses" for side in SIDES], directory / "head.onnx")
