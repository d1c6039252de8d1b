"""The settings of a converted checkpoint."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

from mtgauge.encoders.bert import Shape

Kind = Literal["regression_metric", "referenceless_regression_metric", "unified_metric"]
Pool = Literal["avg", "max", "cls"]
Activation = Literal["Tanh", "Sigmoid", "Identity"]

CONVERSION_VERSION = 2
"""Increment when the converted directory's contents change."""


@dataclass(frozen=True, slots=True)
class Settings:
    kind: Kind
    inputs: list[str]
    """The model's inputs besides the hypothesis: "src", "ref" or both."""
    shape: Shape
    window: int
    """The encoder's maximum sequence length."""
    mix: list[float]
    """The weights of the embeddings and of each layer, up to the last nonzero one."""
    normalise_layers: bool
    pool: Pool
    activations: list[Activation]
    """One after each linear layer of the head."""
    identity: str
    """A hash of `Source.digest` and of the tokenizer."""

    def write_json(self, directory: Path) -> None:
        (directory / "settings.json").write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def read_json(cls, directory: Path) -> Self:
        fields = json.loads((directory / "settings.json").read_bytes())
        return cls(**{**fields, "shape": Shape(**fields["shape"])})
