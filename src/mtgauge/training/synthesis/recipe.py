"""The synthesis recipe: parallel text, translation models and teachers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from mtgauge.errors import OptionError
from mtgauge.training import toml_tables
from mtgauge.training.toml_tables import NonNegativeInt, PositiveInt, Proportion, Scale


@dataclass(frozen=True, slots=True)
class Translator:
    model: str
    """A sequence-to-sequence model on the Hugging Face hub, or a directory."""
    languages: tuple[str, str] | None = None
    """The model's codes for source and target, such as NLLB's heb_Hebr and eng_Latn."""
    prefix: str = ""
    """Prepended to each source: T5's instruction, or a multilingual Marian's >>deu<<."""
    beams: PositiveInt = 1
    batch_size: PositiveInt = 16


@dataclass(frozen=True, slots=True)
class Teacher:
    """One of mtgauge's metrics, or a column of scores computed elsewhere."""

    metric: str | None = None
    column: str | None = None
    scale: Scale | None = None
    """The worst and the best score. Default: the metric's range, or 0 to 1 for a column."""

    def __post_init__(self) -> None:
        if bool(self.metric) == bool(self.column):
            raise OptionError('each teacher needs either metric = "..." or column = "...". Give one of them.')

    @property
    def name(self) -> str:
        return self.metric or self.column or ""


@dataclass(frozen=True, slots=True)
class SynthesisRecipe:
    lang: str
    """The language pair, such as he-en."""
    translators: tuple[Translator, ...]
    teachers: tuple[Teacher, ...]
    source: str | None = None
    reference: str | None = None
    """Line-aligned files, relative to the recipe. `--source` and `--reference` replace them."""
    sample: PositiveInt | None = None
    test_share: Proportion = 1 / 6
    max_characters: PositiveInt = 1000
    """Longer sources are not sampled: translation models are trained on sentences."""
    shard_size: PositiveInt = 256
    """Sentences per saved file and per Ray task."""
    seed: NonNegativeInt = 0

    def __post_init__(self) -> None:
        if not (self.translators and self.teachers):
            raise OptionError("synthesis needs a translator and a teacher. Add at least one of each.")


def load_synthesis_recipe(path: Path, overrides: Iterable[str] = ()) -> SynthesisRecipe:
    table = toml_tables.read_table(path)
    toml_tables.apply_overrides(table, overrides)
    if "architecture" in table:
        raise OptionError(f"{path} is a training recipe. Run it with `mtgauge train` or `mtgauge pretrain`.")
    recipe: SynthesisRecipe = toml_tables.validate_value(SynthesisRecipe, table)
    source, reference = (file and str(path.parent / file) for file in (recipe.source, recipe.reference))
    return replace(recipe, source=source, reference=reference)
