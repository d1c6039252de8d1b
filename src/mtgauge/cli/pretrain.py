"""`mtgauge pretrain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mtgauge.cli.train import TrainingOptions, print_result, run_recipe


def pretrain(
    recipe: Annotated[Path, Parameter(help='A TOML file with architecture = "contrastive".')],
    /,
    *,
    options: TrainingOptions,
) -> None:
    """Pretrain an encoder contrastively, so that a source is similar to its good translations.

    The result is a Hugging Face encoder, which a recipe for `mtgauge train` names as model.encoder.
    """
    if result := run_recipe(recipe, options, "pretrain"):
        notes = [
            "The figures are for the similarity of source and hypothesis.",
            f"Train a metric on it: mtgauge train RECIPE --set model.encoder={options.output_directory} ...",
        ]
        print_result(result, notes)
