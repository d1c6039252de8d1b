"""The recipes that users run, changed only in the model's name and the size of the run."""

import json
import math
from fnmatch import fnmatchcase

import polars as pl
import pytest

from mtgauge.cli import main
from mtgauge.training.pipeline import create_workspace, train_model
from mtgauge.training.recipe import load_recipe


@pytest.mark.parametrize("encoder", ["tiny mT5", "google/flan-t5-small"])
def test_the_papers_recipes_run(
    recipes_directory, encoder, tiny_mt5, toy_judgements, tmp_path, load_weights_without_export
):
    encoder = tiny_mt5 if encoder == "tiny mT5" else encoder
    rows = (
        toy_judgements.filter(pl.col("system").is_in(["system0", "system3"]))
        .head(6)
        .with_columns(dataset=pl.lit("wmt21-mqm"))
    )

    def run_recipe(name, *settings):
        recipe = load_recipe(
            recipes_directory / "paper" / f"{name}.toml", ["training.epochs=1", "data.sample=2", *settings]
        )
        assert train_model(recipe, rows, create_workspace(tmp_path / name)).best_step == 1

    run_recipe("pretrain", f"model.encoder={encoder}", f"model.miner={tiny_mt5}")
    for name in ("base", "base-emb", "cl-base", "cl-base-emb"):
        run_recipe(name, f"model.encoder={tmp_path / 'pretrain' if 'cl' in name else encoder}")
        weights = load_weights_without_export(tmp_path / name)
        assert all(value.isfinite().all() for value in weights.values())
        assert ("head.projection.weight" in weights) == name.endswith("emb")
        assert not any("decoder" in name for name in weights)


def test_the_smoke_recipe_gives_a_model_that_scores(recipes_directory, examples, tmp_path, capsys):
    assert main(["train", str(recipes_directory / "smoke.toml"), "--output", str(tmp_path / "smoke")]) == 0
    assert "tau before" in capsys.readouterr().out
    metric = f"mre:model={tmp_path / 'smoke'}"
    assert main(["meta", str(examples / "judgements.csv"), "-m", metric, "-f", "json"]) == 0
    assert all(math.isfinite(result["kendall"]) for result in json.loads(capsys.readouterr().out)["results"])
    assert main(["train", str(recipes_directory / "smoke.toml"), "--output", str(tmp_path / "smoke")]) == 2
    assert "--overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "recipe", "message"),
    [
        ("train", "paper/pretrain.toml", "mtgauge pretrain"),
        ("pretrain", "paper/base.toml", "mtgauge train"),
        ("synthesize", "paper/base.toml", "mtgauge train"),
        ("train", "paper/synthetic-he-en.toml", "mtgauge synthesize"),
        ("train", "paper/base.toml", "--data"),
        ("synthesize", "paper/synthetic-he-en.toml", "--source"),
    ],
)
def test_a_wrong_command_names_the_remedy(recipes_directory, tmp_path, capsys, command, recipe, message):
    assert main([command, str(recipes_directory / recipe), "--output", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["fast", "large", "distil"])
def test_the_cross_encoder_recipes_select_all_the_public_training_data(recipes_directory, data, name):
    recipe = load_recipe(recipes_directory / f"{name}.toml")
    for path in (data / "train").iterdir():
        dataset = path.name.partition(".")[0]
        assert any(fnmatchcase(dataset, pattern) for use in recipe.data.use for pattern in use.datasets)
    assert all((data / path.relative_to("data")).is_file() for path in recipe.list_auxiliary_files())
