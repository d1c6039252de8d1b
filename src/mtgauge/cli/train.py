"""`mtgauge train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from mtgauge.cli.options import DEFAULT_READING, Reading
from mtgauge.cli.output import check_outputs, write_output
from mtgauge.errors import InputError, OptionError
from mtgauge.report.table import Cell, Number, Table

if TYPE_CHECKING:
    from mtgauge.training.export import TrainingResult

OutputDirectory = Annotated[
    Path, Parameter(name=["--output", "-o"], help="The directory to write. Repeat a killed run to resume it.")
]
Overrides = Annotated[
    tuple[str, ...],
    Parameter(name="--set", help="KEY=VALUE, which overrides the recipe's value, such as training.epochs=1."),
]
Overwrite = Annotated[
    bool, Parameter(negative=(), help="Replace an earlier result, or another run's unfinished work.")
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    data: Annotated[
        tuple[Path, ...],
        Parameter(consume_multiple=True, help="Files or directories of judgements. Default: data.files."),
    ] = ()
    output_directory: OutputDirectory
    overrides: Overrides = ()
    overwrite: Overwrite = False
    reading: Reading = DEFAULT_READING


def train(
    recipe: Annotated[
        Path | None, Parameter(help="A TOML file. Default: fine-tune the bundled model.")
    ] = None,
    /,
    *,
    options: TrainingOptions,
) -> None:
    """Train or fine-tune an MRE-Score model on human judgements.

    Score with the result by -m mre:model=DIR. For several GPUs or machines, run
    `accelerate launch -m mtgauge train ...`.
    """
    if result := run_recipe(recipe, options, "train"):
        notes = [f"Score with it: mtgauge score ... -m mre:model={options.output_directory}"]
        if not result.best_step:
            notes.insert(0, "Training did not improve on the starting model, so its weights were kept.")
        print_result(result, notes)


def run_recipe(recipe_path: Path | None, options: TrainingOptions, command: str) -> TrainingResult | None:
    from mtgauge.io.challenge import CHALLENGE_KIND
    from mtgauge.io.judgements import read_judgements
    from mtgauge.training import pipeline
    from mtgauge.training.recipe import load_recipe

    recipe = load_recipe(recipe_path, options.overrides)
    expected_command = "pretrain" if recipe.architecture == "contrastive" else "train"
    if command != expected_command:
        raise OptionError(
            f"{recipe_path} has architecture = {recipe.architecture!r}. "
            f"Run it with `mtgauge {expected_command}`."
        )
    if not (data_paths := options.data or recipe.data.files):
        raise InputError("there are no judgements to train on. Name their files or directory with --data.")
    inputs = [*data_paths, *recipe.list_auxiliary_files(), *recipe.list_input_models()]
    workspace = pipeline.create_workspace(options.output_directory, options.overwrite)
    check_outputs(inputs, None, directories=[workspace.output_directory])
    judgements = read_judgements(data_paths, options.reading.build_read_options())
    if (judgements["kind"] == CHALLENGE_KIND).any():
        raise InputError(
            "a challenge set has no human scores. Leave it out of --data, or name it in model.minimal_pairs."
        )
    return pipeline.train_model(recipe, judgements, workspace)


def print_result(result: TrainingResult, notes: list[str]) -> None:
    from mtgauge.training.development import compute_mean_agreement

    sets = [(name, result.before[name], after) for name, after in result.after.items()]
    if len(sets) > 1:
        sets.append(("mean", compute_mean_agreement(result.before), compute_mean_agreement(result.after)))
    rows: list[list[Cell]] = []
    for name, before, after in sets:
        statistics = before.kendall, after.kendall, before.pair_accuracy, after.pair_accuracy
        cells = (None if value is None else Number(value, 3) for value in statistics)
        rows.append([name, after.rows, *cells])
    header = ["held out", "rows", "tau before", "tau after", "pair accuracy before", "pair accuracy after"]
    note = f"Trained on {result.row_count:,} rows; kept step {result.best_step:,} of {result.step_count:,}."
    write_output(Table(header, rows, [note, *notes]).render_lines("table"))
