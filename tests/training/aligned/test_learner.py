import copy
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx
import pytest
import torch

import mtgauge
from mtgauge.cli import main
from mtgauge.errors import ModelError
from mtgauge.io.judgements import read_judgements
from mtgauge.models.directory import open_member, open_model_directory, write_manifest
from mtgauge.stats.correlation import compute_kendall
from mtgauge.training.aligned import Learner
from mtgauge.training.data import prepare_data
from mtgauge.training.development import compute_agreement_by_set
from mtgauge.training.pipeline import create_workspace, train_model
from mtgauge.training.recipe import load_recipe


@pytest.fixture(scope="module")
def judgements(examples):
    return read_judgements([examples / "judgements.csv"])


@pytest.fixture(scope="module")
def untrained_learner(judgements, tmp_path_factory):
    overrides = ["model={members=2, width=32, content=8, failures=0.5}"]
    recipe = load_recipe(None, ["model.start=aligned", *overrides])
    split = prepare_data(judgements, recipe.data, recipe.seed)
    torch.manual_seed(0)
    return Learner(recipe, split, torch.device("cpu"), tmp_path_factory.mktemp("cache")), split


def score_rows(rows, model, lang=None):
    texts = (rows[column].to_list() for column in ("hypothesis", "reference", "source"))
    return mtgauge.load(f"mre:model={model}").score(*texts, lang=lang).segment_scores


def test_an_epoch_contains_every_row_once(untrained_learner, monkeypatch):
    learner, split = untrained_learner
    monkeypatch.setattr(learner, "batch_size", 8)
    indices = [index for batch in learner.build_batches(seed=1) for group in batch for index in group.rows]
    assert sorted(indices) == list(range(len(split.train)))


def test_bf16_training_matches_fp32(untrained_learner, assert_bf16_matches_fp32):
    learner, split = untrained_learner
    assert_bf16_matches_fp32(learner, split.development)


def test_a_new_head_learns_and_its_export_scores_as_it_did_in_training(
    untrained_learner, fit_network, tmp_path
):
    learner, split = copy.copy(untrained_learner[0]), untrained_learner[1]
    learner.network = copy.deepcopy(learner.network)
    fit_network(learner, 40, 3e-3)
    predicted = learner.predict_scores(split.train)
    assert compute_kendall(split.train["score"], predicted) > 0.7

    write_manifest(tmp_path, "aligned", learner.export_model(tmp_path), {}, {})
    # Training reads the encoder's states from a cache in int8.
    assert np.abs(score_rows(split.train, tmp_path) - predicted).mean() < 0.01


def test_a_released_run_with_no_recipe_is_resumed_from_the_aligned_member(tmp_path, monkeypatch, capsys):
    """Commit 5453980 wrote the record, when "bundled" was the model that is now "aligned"."""
    checkpoint_path = tmp_path / "tuned.partial/saved/checkpoint.pt"
    checkpoint_path.parent.mkdir(parents=True)
    checkpoint_path.touch()
    shutil.copyfile(Path(__file__).with_name("released-run.json"), tmp_path / "tuned.partial/run.json")
    # Stops the run before the slow export. tests/stored loads a released checkpoint's contents.
    build_network = Mock(side_effect=ModelError("stopped"))
    monkeypatch.setattr("mtgauge.training.aligned.learner.Network", build_network)
    data_path = Path(__file__).parents[2] / "stored/format-1/judgements.csv"
    assert main(["train", "--data", str(data_path), "--output", str(tmp_path / "tuned")]) == 2
    assert "stopped" in capsys.readouterr().err
    build_network.assert_called_once_with(open_model_directory("aligned").settings, 0.15)
    assert checkpoint_path.exists()


def test_fine_tuning_an_ensemble_trains_and_exports_its_aligned_member(judgements, tmp_path, monkeypatch):
    start = open_model_directory("bundled")
    start_path, tuned_path = shutil.copytree(start.path, tmp_path / "start"), tmp_path / "tuned"
    with (start_path / "aligned/head.onnx").open("ab") as file:  # Protobuf merges concatenated messages.
        file.write(onnx.ModelProto(doc_string="stale graph").SerializeToString())
    write_manifest(start_path / "aligned", "aligned", open_member(start, "aligned").settings, {}, {})
    write_manifest(start_path, "ensemble", start.settings, {}, {})
    predict_scores, predictions = Learner.predict_scores, []

    def record_first_predictions(self, rows):
        if not predictions:
            predictions.extend(predict_scores(self, split.train))
        return predict_scores(self, rows)

    monkeypatch.setattr(Learner, "predict_scores", record_first_predictions)
    overrides = ["training.keep=last", "training.epochs=20", "training.evaluations=1"]
    recipe = load_recipe(None, [f"model.start={start_path}", *overrides])
    split = prepare_data(judgements, recipe.data, recipe.seed)
    result = train_model(recipe, judgements, create_workspace(tuned_path))

    assert b"stale graph" not in (tuned_path / "aligned/head.onnx").read_bytes()
    tuned = open_model_directory(tuned_path)
    assert (tuned.architecture, tuned.settings, tuned.files.keys()) == (
        "ensemble",
        start.settings,
        start.files.keys(),
    )
    assert open_member(tuned, "cross").digest == open_member(start, "cross").digest
    create_workspace(tuned_path, overwrite=True)  # Raises if the manifest does not list every file.
    before, after = (score_rows(split.train, path / "aligned") for path in (start_path, tuned_path))
    np.testing.assert_allclose(predictions, before, atol=0.03)
    assert compute_kendall(split.train["score"], after) > compute_kendall(split.train["score"], before)
    for reported, path in [(result.before, start_path), (result.after, tuned_path)]:
        scores = np.concatenate(
            [score_rows(rows, path, rows["lp"][0]) for rows in split.development.partition_by("set")]
        )
        assert reported == compute_agreement_by_set(split.development, scores)
