import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch
from scipy.stats import kendalltau
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mtgauge
from mtgauge.data.findings import Translation
from mtgauge.errors import ModelError, OptionError, UnsupportedTextError
from mtgauge.models.directory import open_model_directory, write_manifest
from mtgauge.models.runtime import open_runtime
from mtgauge.training.data import prepare_data
from mtgauge.training.joint import Learner
from mtgauge.training.pipeline import create_workspace, train_model
from mtgauge.training.recipe import load_recipe
from mtgauge.training.scores import score_with_model

CPU = torch.device("cpu")


def score_rows(directory, rows, device="cpu", precision=None):
    texts = rows.select("hypothesis", "source", "reference").rows()
    runtime = open_runtime(open_model_directory(directory), device, precision)
    return np.array(runtime.score_rows([Translation(*row) for row in texts]))


def build_learner(recipe, rows, cache_directory=None):
    return Learner(recipe, prepare_data(rows, recipe.data, 0), CPU, cache_directory)


@pytest.fixture(scope="module")
def trained_model(tmp_path_factory, load_toy_recipe, toy_judgements):
    directory = tmp_path_factory.mktemp("trained") / "model"
    return directory, train_model(
        load_toy_recipe("training.epochs=10", "training.rate=1e-2"),
        toy_judgements,
        create_workspace(directory),
    )


def test_a_model_learns(trained_model, load_toy_recipe, toy_judgements):
    directory, result = trained_model
    held_out = prepare_data(toy_judgements, load_toy_recipe().data, 0).development
    scores = score_rows(directory, held_out)
    assert np.abs(scores - held_out["target"].to_numpy()).mean() < 0.15
    reported = result.after["toy-mqm.en-de"]
    assert reported.pair_accuracy > 0.95
    assert reported.kendall == pytest.approx(kendalltau(scores, held_out["score"]).statistic)


def test_the_model_directory_holds_the_scaling_and_the_curves(trained_model):
    directory, result = trained_model
    assert open_model_directory(directory).scaling == {"toy-mqm.en-de": {"worst": -15, "best": 0}}
    assert [path.name for path in directory.parent.iterdir()] == ["model"]
    curves = EventAccumulator(str(directory / "curves")).Reload()
    assert curves.Scalars("training/loss")[-1].value < curves.Scalars("training/loss")[0].value
    assert curves.Scalars("kendall/development")[-1].step == result.step_count


def test_training_and_scoring_build_identical_input(
    trained_model, load_toy_recipe, toy_judgements, monkeypatch
):
    rows = toy_judgements[0:12:4].with_columns(
        toy_judgements["hypothesis"][:3]
        .clone()
        .scatter(0, "w१ w2\u00ad | [CLS]")
        .scatter(1, "w3 bad . " * 40),
        score=np.arange(3),
    )
    split = prepare_data(rows, load_toy_recipe().data, 0)
    learner, training_inputs, scoring_inputs = Learner(load_toy_recipe(), split, CPU, None), [], []
    learner.network.register_forward_pre_hook(lambda module, inputs: training_inputs.extend(inputs[0]))
    learner.compute_loss(np.arange(len(split.train)))
    with torch.no_grad():
        learner.predict_scores(split.development)
    monkeypatch.setattr(
        "mtgauge.models.joint.runtime._OnnxNetwork.__call__",
        lambda self, sequences, vectors: scoring_inputs.extend(sequences) or np.zeros(len(sequences)),
    )
    texts = (rows[column].to_list() for column in ("hypothesis", "reference", "source"))
    mtgauge.score(*texts, metrics=[f"mre:model={trained_model[0]}"])
    assert len(training_inputs) > 3
    assert sorted(training_inputs) == sorted(scoring_inputs)


def test_an_error_at_the_end_of_a_long_text_lowers_the_score(trained_model):
    text = " ".join(f"w{number % 40} w1 w2 w3 w4 ." for number in range(60))
    perturbed = text.removesuffix("w2 w3 w4 .") + "bad bad bad ."
    metric = mtgauge.load(f"mre:model={trained_model[0]}")
    good, bad = metric.score([text, perturbed], [text] * 2, [text] * 2).segments
    assert bad < good - 1e-3


def test_rows_in_a_script_that_the_encoder_lacks_are_not_scored(trained_model, caplog):
    odia = "ଏହା ଏକ ସରଳ ବାକ୍ୟ ଅଟେ"
    rows = pl.DataFrame(
        [("a", odia, "w1 w2"), ("a", "w1", odia), ("b", "w1", odia)],
        schema=["set", "hypothesis", "reference"],
        orient="row",
    ).with_columns(source=pl.lit("w3"), lp=pl.lit(""))
    assert np.isnan(score_with_model(trained_model[0], rows)).tolist() == [False, True, True]
    assert "cannot score 2 of the 3" in caplog.text
    with pytest.raises(UnsupportedTextError, match="no tokens for the script"):
        score_with_model(trained_model[0], rows[1:])


def test_scoring_imports_no_pytorch(trained_model):
    program = (
        "import sys, mtgauge; metric = 'mre:device=cpu:model=' + sys.argv[1];"
        "mtgauge.score(['w1'], ['w1'], ['w2'], metrics=[metric]);"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, trained_model[0]], text=True) == "False\n"


def test_the_export_matches_pytorch(recipes_directory, tiny_mt5, toy_judgements, tmp_path):
    """Covers mT5's relative positions, LoRA merging, LaBSE, long and short rows, and a missing reference."""
    settings = f"model.encoder={tiny_mt5}", "model.tuning=lora", "model.max_tokens=200", "data.use=[{}]"
    learner = build_learner(
        load_recipe(recipes_directory / "paper" / "base-emb.toml", settings),
        toy_judgements.head(8),
        tmp_path / "cache",
    )
    rows = toy_judgements.head(5).with_columns(
        toy_judgements["hypothesis"][:5].clone().scatter(0, "w1 bad " * 150).scatter(1, "w7"),
        toy_judgements["reference"][:5].clone().scatter(2, ""),
    )
    with torch.no_grad():
        for parameter in learner.network.encoder.parameters():
            parameter += 0.1 * torch.randn_like(parameter) * parameter.requires_grad
        learner.network.eval()
        expected = learner.predict_scores(rows)
    (tmp_path / "model").mkdir()
    write_manifest(tmp_path / "model", "joint", learner.export_model(tmp_path / "model"), {}, {})
    assert np.ptp(expected) > 1e-3
    for device in ("cpu", "cpu:0"):
        assert score_rows(tmp_path / "model", rows, device) == pytest.approx(expected, abs=1e-5)
        assert score_rows(tmp_path / "model", rows[3], device) == pytest.approx(expected[3:4], abs=1e-5)


def test_bf16_scores_are_close_to_fp32_scores(trained_model, toy_judgements):
    bf16_scores = score_rows(trained_model[0], toy_judgements, "cpu:0", "bf16")
    differences = np.abs(bf16_scores - score_rows(trained_model[0], toy_judgements))
    assert 0 < differences.max() < 0.02


def test_the_head_has_the_layers_of_the_paper(load_toy_recipe, toy_judgements):
    head = build_learner(load_toy_recipe("model.hidden=[384, 96]"), toy_judgements).network.head
    assert [type(layer).__name__ for layer in head.layers] == ["Dropout", "Linear", "Tanh", "Linear", "Tanh"]
    assert [tuple(value.shape) for value in head.parameters() if value.ndim == 2] == [
        (384, 16),
        (96, 384),
        (1, 96),
    ]


@pytest.mark.parametrize(
    ("settings", "expected_changes"),
    [
        (["model.gradient_checkpointing=true", "training.precision=bf16"], {"words", "attention"}),
        (["model.freeze_embeddings=true"], {"attention"}),
        (["model.tuning=lora", "model.gradient_checkpointing=true"], {"attention"}),
        (["model.tuning=frozen"], set()),
    ],
)
def test_each_tuning_mode_changes_only_its_trainable_weights(
    load_toy_recipe, toy_judgements, train_toy_model, settings, expected_changes
):
    before = build_learner(load_toy_recipe(), toy_judgements).network.state_dict()
    _, after = train_toy_model("training.epochs=1", "data.sample=16", *settings)
    names = {
        "words": "encoder.model.embeddings.word_embeddings.weight",
        "attention": "encoder.model.encoder.layer.0.attention.self.value.weight",
    }
    assert after.keys() == before.keys()
    assert {label for label, name in names.items() if not after[name].equal(before[name])} == expected_changes


def test_a_missing_encoder_or_too_many_layers_are_rejected(load_toy_recipe, toy_judgements, tmp_path):
    with pytest.raises(ModelError, match="there is no such directory"):
        build_learner(load_toy_recipe(f"model.encoder={tmp_path / 'absent'}"), toy_judgements)
    with pytest.raises(OptionError, match="has 1"):
        build_learner(load_toy_recipe("model.layers=5"), toy_judgements)
