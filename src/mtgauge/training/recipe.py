"""The training recipe: data selection, architecture and optimisation settings."""

import copy
import importlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from mtgauge.errors import OptionError, require_extra
from mtgauge.models.directory import MANIFEST, ModelDirectory, open_member, open_model_directory
from mtgauge.training.toml_tables import (
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Proportion,
    Scale,
    StringList,
    Table,
    apply_overrides,
    read_table,
    validate_value,
)

Architecture = Literal["cross", "aligned", "joint", "contrastive"]


@dataclass(frozen=True, slots=True)
class DatasetSettings:
    """A `[[data.use]]` entry. `datasets` and `pairs` are glob patterns."""

    datasets: StringList = ("*",)
    pairs: StringList = ("*",)
    scale: Scale | Literal["auto", "min-max"] = "auto"
    """The worst and the best score; scores outside them are clipped. "min-max" takes the dataset's
    extremes, as the paper does. "auto" takes each pair's 1st and 99th percentiles."""
    sample: PositiveInt | None = None
    """The approximate number of training rows per pair. Source segments are not split."""
    weight: PositiveFloat = 1.0
    """A factor on each row's loss."""
    gamma: PositiveFloat = 1.0
    """The weight of these scores in contrastive pretraining (equation 6)."""
    reference: bool = True


@dataclass(frozen=True, slots=True)
class DataSettings:
    files: StringList = ()
    """Files or directories of judgements, relative to the recipe. `--data` replaces them."""
    use: tuple[DatasetSettings, ...] = (DatasetSettings(),)
    """A row uses the first entry that matches it, and is dropped if none does."""
    sample: PositiveInt | None = None
    """The default `sample` for the entries of `use`."""
    per_source: PositiveInt | None = None
    """The maximum number of translations of one source segment."""
    development: Proportion = 0.1
    """The fraction of source sentences that are held out from all datasets."""
    development_sample: PositiveInt = 2000
    """The approximate maximum of development rows per pair. It is reduced in proportion to `sample`."""
    hold_out: StringList = ()
    """Pairs (`en-cs`, `bio-mqm.*-en`) for development only. Their sources are held out from all pairs."""
    exclude_documents: StringList = ()
    """Documents (`talk.3`, `wmt21ted-mqm.talk.3`) whose source sentences are not used anywhere."""


@dataclass(frozen=True, slots=True)
class TrainingSettings:
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 8
    """Rows per batch in each process."""
    accumulate: PositiveInt = 1
    """Batches per optimiser step in each process."""
    rate: PositiveFloat = 5e-5
    """The peak learning rate for one process. It is multiplied by the process count, as in the paper."""
    rate_factors: dict[str, PositiveFloat] = field(default_factory=dict)
    """Factors on `rate` by parameter name prefix, such as `head = 10`."""
    warmup: Proportion = 0.1
    weight_decay: NonNegativeFloat = 0.1
    clip: NonNegativeFloat = 1.0
    """The maximum gradient norm; 0 for no limit."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """"auto" is bf16 on a GPU that supports it. There is no fp16, in which T5 encoders overflow."""
    evaluations: PositiveInt = 2
    """Evaluations per epoch."""
    keep: Literal["best", "last"] = "best"
    patience: PositiveInt | None = None
    """Stop after this many consecutive evaluations that are worse than the best."""
    checkpoint_seconds: NonNegativeFloat = 120.0
    cache: bool = False
    """Keep encoder outputs in mtgauge's cache for later runs. The texts may be recoverable from them."""


@dataclass(frozen=True, slots=True)
class Recipe[Model]:
    architecture: Architecture
    model: Model = None  # type: ignore[assignment]
    """An instance of the architecture's `Settings`."""
    seed: NonNegativeInt = 0
    data: DataSettings = DataSettings()
    training: TrainingSettings = field(default_factory=TrainingSettings)

    def list_input_models(self) -> list[Path]:
        """Return the paths or hub names of the models that the run loads, and of ensembles' members."""
        keys = "start", "encoder", "teacher", "miner"
        paths = [Path(name).expanduser() for key in keys if (name := getattr(self.model, key, None))]
        return paths + [manifest.parent for path in paths for manifest in path.glob(f"*/{MANIFEST}")]

    def list_auxiliary_files(self) -> list[Path]:
        """Return the data files other than judgements."""
        keys = "minimal_pairs", "parallel", "unlabelled"
        return [Path(name).expanduser() for key in keys for name in getattr(self.model, key, ())]


def import_architecture(name: str) -> Any:
    """Import `training.<name>`, which defines `Settings` (the `[model]` table) and `Learner`."""
    with require_extra("train", "Training"):
        return importlib.import_module(f"mtgauge.training.{name}")


def open_recipe_model(name: str, architecture: Architecture, recipe_key: str) -> ModelDirectory:
    """Open the model `name`, or its member of `architecture` if it is an ensemble."""
    directory = open_member(open_model_directory(name), architecture)
    if directory.architecture != architecture:
        raise OptionError(
            f"{recipe_key}: {name} has the architecture {directory.architecture!r}, not {architecture!r}. "
            "Name bundled, or a model that was trained with that architecture."
        )
    return directory


def _get_fine_tuning_table(overrides: Sequence[str]) -> Table:
    """Return the default recipe for the model that `model.start` names, or for its aligned member."""
    table: Table = {}
    apply_overrides(table, (text for text in overrides if text.partition("=")[0].strip() == "model.start"))
    name = str(table.get("model", {}).get("start", "bundled"))
    start = open_model_directory(name)
    if start.architecture == "joint":
        raise OptionError(f"model.start: {start.path} is a joint model. Train it again from its own recipe.")
    architecture = "aligned" if start.architecture == "ensemble" else start.architecture
    table = copy.deepcopy(import_architecture(architecture).FINE_TUNING)
    table["model"]["start"] = name
    return table


def load_recipe(path: Path | None, overrides: Sequence[str] = ()) -> Recipe[Any]:
    """Read a recipe and apply `key=value` overrides. With no `path`, use the fine-tuning recipe."""
    table = read_table(path) if path else _get_fine_tuning_table(overrides)
    apply_overrides(table, overrides)
    if "translators" in table:
        raise OptionError(f"{path} is a synthesis recipe. Run it with `mtgauge synthesize`.")
    model = table.pop("model", {})
    recipe: Recipe[Any] = validate_value(Recipe, table)
    files = tuple(str(path.parent / file) if path else file for file in recipe.data.files)
    return replace(
        recipe,
        model=validate_value(import_architecture(recipe.architecture).Settings, model, "model"),
        data=replace(recipe.data, files=files),
    )
