"""A recipe's `[model]` table for the cross-encoder."""

from dataclasses import dataclass

from mtgauge.errors import OptionError
from mtgauge.models.cross.weights import Storage
from mtgauge.training.toml_tables import NonNegativeFloat, NonNegativeInt, PositiveInt, Proportion, StringList


@dataclass(frozen=True, slots=True)
class Settings:
    start: str | None = None
    """A cross-encoder to fine-tune, as for `mre:model=`. It determines the next four settings."""
    encoder: str | None = None
    """An XLM-R model with safetensors weights: a Hugging Face name or a directory."""
    revision: str | None = None
    layers: PositiveInt | None = None
    lora_rank: NonNegativeInt = 32
    """0 trains a dense delta for each matrix."""
    trained_layers: NonNegativeInt | None = None
    """Train only this many top layers and the head, which saves most of the backward pass."""
    dropout: Proportion = 0.1
    ranking: NonNegativeFloat = 0.5
    """The weight of the ranking loss."""
    failures: NonNegativeFloat = 0.1
    """Translations that get synthetic errors, per row of judgements."""
    without_reference: Proportion = 0.42
    without_source: Proportion = 0.13
    per_word: StringList = ()
    """Sets (`*-da.*`) on a 25-point scale whose scores are not sums of MQM points."""
    minimal_pairs: StringList = ()
    """Tables of `source`, `reference`, `good` and `bad`."""
    held_out_pairs: Proportion = 0.0
    """The fraction of the minimal pairs' references that are not trained on."""
    held_out_columns: StringList = ()
    """Boolean columns that mark further minimal pairs that are not trained on."""
    minor_phenomena: StringList = ()
    """Patterns for the values of a column `phenomenon` whose error is minor. All others are major."""
    parallel: StringList = ()
    """Tables with a column of text for each language code, for synthetic errors."""
    unlabelled: StringList = ()
    """Tables of `lp`, `source`, `hypothesis` and `reference`, for the teacher and for synthetic errors."""
    teacher: str | None = None
    """A cross-encoder with the same vocabulary, whose outputs are learned."""
    storage: Storage = "fp32"

    def __post_init__(self) -> None:
        if (self.start is None) == (self.encoder is None):
            raise OptionError(
                "set exactly one of model.start (to fine-tune) and model.encoder (to train a new model)."
            )
        if self.without_reference + self.without_source > 1:
            raise OptionError("model.without_reference and model.without_source must add up to 1 or less.")
