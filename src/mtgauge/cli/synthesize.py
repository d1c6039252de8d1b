"""`mtgauge synthesize`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mtgauge.cli.options import Ray, open_executor
from mtgauge.cli.output import check_outputs, write_output
from mtgauge.cli.train import OutputDirectory, Overrides, Overwrite
from mtgauge.report.table import Cell, Number, Table


def synthesize(
    recipe: Annotated[Path, Parameter(help="A TOML file that names the translators and the teachers.")],
    /,
    *,
    output_directory: OutputDirectory,
    source: Annotated[str | None, Parameter(name=["--source", "-s"], help="The text to translate.")] = None,
    reference: Annotated[
        str | None, Parameter(name=["--reference", "-r"], help="Its human translation, line by line.")
    ] = None,
    scores: Annotated[Path | None, Parameter(help="A table with the scores of external teachers.")] = None,
    encoding: Annotated[tuple[str, ...], Parameter(help="ENCODING or FILE=ENCODING. Default: utf-8.")] = (),
    overrides: Overrides = (),
    overwrite: Overwrite = False,
    ray: Ray = None,
) -> None:
    """Make model-labelled training data from parallel text.

    The lines are divided equally among the translators, and the label is the mean of the teachers' scores.
    """
    from mtgauge.training.synthesis import pipeline
    from mtgauge.training.synthesis.recipe import load_synthesis_recipe

    loaded = load_synthesis_recipe(recipe, overrides)
    loaded = replace(loaded, source=source or loaded.source, reference=reference or loaded.reference)
    inputs = [path for path in (recipe, loaded.source, loaded.reference, scores) if path]
    workspace = pipeline.create_workspace(output_directory, overwrite)
    check_outputs(inputs, None, workspace.translations_path, directories=[workspace.output_directory])
    mapper: pipeline.Mapper = pipeline.map_in_process
    if ray:
        from mtgauge.cluster import map_on_cluster

        mapper = map_on_cluster
    with open_executor(ray) as executor:
        files = pipeline.synthesize_judgements(
            loaded, workspace, scores_path=scores, encoding=encoding, mapper=mapper, executor=executor
        )
    rows: list[list[Cell]] = [
        [str(output_directory / path), system, len(group), Number(group["score"].to_numpy().mean(), 3)]
        for path, frame in files.items()
        for (system,), group in frame.sort("system").group_by("system", maintain_order=True)
    ]
    teachers = ", ".join(teacher.name for teacher in loaded.teachers)
    note = f"The scores are model-labelled, by {teachers}. No person judged these rows."
    write_output(Table(["file", "translator", "rows", "mean score"], rows, [note]).render_lines("table"))
