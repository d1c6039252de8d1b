import re
import shutil
import zlib

import numpy as np
import polars as pl
import pytest
import torch
import transformers
from scipy.stats import kendalltau

import mtgauge
from mtgauge.errors import InputError, OptionError
from mtgauge.io.judgements import read_judgements
from mtgauge.models.cross.tokens import build_sequence
from mtgauge.models.directory import open_model_directory, write_manifest
from mtgauge.stats.correlation import compute_kendall
from mtgauge.training.cross import Learner
from mtgauge.training.cross.examples import TargetKind
from mtgauge.training.cross.loading import load_network
from mtgauge.training.data import prepare_data
from mtgauge.training.pipeline import create_workspace, train_model
from mtgauge.training.recipe import load_recipe, open_recipe_model

CPU = torch.device("cpu")


def build_learner(recipe, judgements):
    torch.manual_seed(0)
    split = prepare_data(judgements, recipe.data, recipe.seed)
    return Learner(recipe, split, CPU, None), split


def score_rows(rows, options):
    texts = (rows[column].to_list() for column in ("hypothesis", "reference", "source"))
    return mtgauge.load(f"mre:model={options}").score(*texts).segment_scores


@pytest.fixture(scope="module")
def annotated_judgements(toy_judgements):
    """The toy judgements, with a span on each "bad". Extra spaces make normalisation move the spans."""
    hypotheses = [f"  {text.replace(' ', '  ')}" for text in toy_judgements["hypothesis"]]
    spans = [
        [
            {"start": match.start(), "end": match.end(), "severity": "major"}
            for match in re.finditer("bad", text)
        ]
        for text in hypotheses
    ]
    schema = pl.List(pl.Struct({"start": pl.Int64, "end": pl.Int64, "severity": pl.String}))
    return toy_judgements.with_columns(hypothesis=pl.Series(hypotheses), spans=pl.Series(spans, dtype=schema))


@pytest.fixture(scope="module")
def trained_model(load_cross_recipe, annotated_judgements, tmp_path_factory):
    directory = tmp_path_factory.mktemp("trained") / "model"
    annotated_judgements.drop("dataset", "doc").write_parquet(
        path := directory.with_name("toy-mqm.en-de.parquet")
    )
    return directory, train_model(load_cross_recipe(), read_judgements([path]), create_workspace(directory))


def test_the_untrained_network_equals_transformers(load_cross_recipe, toy_judgements, tiny_xlmr):
    network = build_learner(load_cross_recipe("model.lora_rank=4"), toy_judgements)[0].network.eval()
    sequences = [build_sequence([np.arange(6, 6 + length), np.array([9, 8]), None]) for length in (3, 11)]
    oracle = transformers.AutoModel.from_pretrained(tiny_xlmr).eval()
    with torch.no_grad():
        states = [oracle(torch.from_numpy(ids[None, :, 0])).last_hidden_state[0] for ids in sequences]
        torch.testing.assert_close(network(sequences), network.head(torch.cat(states)), atol=1e-5, rtol=1e-4)


def test_a_model_learns_scores_and_spans(trained_model):
    directory, result = trained_model
    assert result.after["toy-mqm.en-de"].kendall > 0.8
    [explanation] = mtgauge.load(f"mre:model={directory}").explain(["w1 bad w3 w4 w5"], ["w1 w2 w3 w4 w5"])
    marks = [(mark.start, mark.end, mark.label) for mark in explanation.marks if mark.side == "hypothesis"]
    assert marks == [(3, 6, "major")]
    assert explanation.score == pytest.approx(8 / 13, abs=0.1)


def test_the_reported_agreement_is_that_of_scoring(trained_model, load_cross_recipe, annotated_judgements):
    directory, result = trained_model
    rows = prepare_data(annotated_judgements, load_cross_recipe().data, 0).development
    texts = (rows[column].to_list() for column in ("hypothesis", "reference", "source"))
    scores = mtgauge.load(f"mre:model={directory}").score(*texts, lang="en-de").segment_scores
    assert result.after["toy-mqm.en-de"].kendall == pytest.approx(kendalltau(rows["score"], scores).statistic)


@pytest.mark.parametrize(("lora_rank", "storage"), [(4, "int8"), (0, "int8")])
def test_the_export_scores_as_the_network_does(
    load_cross_recipe, toy_judgements, tmp_path, lora_rank, storage
):
    recipe = load_cross_recipe(f"model.lora_rank={lora_rank}", f"model.storage={storage}")
    learner, split = build_learner(recipe, toy_judgements)
    with torch.no_grad():
        for parameter in learner.network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
        learner.network.head.output.bias[0] = 3
    rows = split.train.filter(pl.col("hypothesis").str.contains("bad"))
    long_row = rows.head(1).with_columns(
        pl.col("hypothesis", "reference").map_elements(lambda text: " ".join([text] * 150))
    )
    rows = pl.concat([rows, long_row])
    expected = learner.predict_scores(rows)
    assert expected.std() > 0.01
    directory = tmp_path / "model"
    directory.mkdir()
    write_manifest(directory, "cross", learner.export_model(directory), {}, {})
    np.testing.assert_allclose(score_rows(rows, f"{directory}:precision=fp32"), expected, atol=0.004)
    np.testing.assert_allclose(score_rows(rows, directory), expected, atol=0.01)


def test_fine_tuning_starts_as_its_model_and_trains_only_the_top_layers(
    trained_model, toy_judgements, tmp_path
):
    recipe = load_recipe(
        None, [f"model.start={trained_model[0]}", "model.trained_layers=1", "training.keep=last"]
    )
    learner, split = build_learner(recipe, toy_judgements)
    rows = split.train.filter(pl.col("hypothesis").str.contains("bad"))
    np.testing.assert_allclose(
        learner.predict_scores(rows), score_rows(rows, f"{trained_model[0]}:precision=fp32"), atol=1e-4
    )

    train_model(
        recipe,
        toy_judgements,
        create_workspace(shutil.copytree(trained_model[0], tmp_path / "tuned"), overwrite=True),
    )
    before, after = (
        load_network(str(path), "").state_dict() for path in (trained_model[0], tmp_path / "tuned")
    )
    changed = {name.rsplit(".", 2)[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"layers.1", "head"}
    assert (
        open_model_directory(tmp_path / "tuned").settings == open_model_directory(trained_model[0]).settings
    )


def test_bf16_training_matches_fp32(
    load_cross_recipe, trained_model, annotated_judgements, assert_bf16_matches_fp32
):
    recipe = load_cross_recipe("model.lora_rank=4", f"model.teacher={trained_model[0]}")
    learner, split = build_learner(recipe, annotated_judgements)
    assert_bf16_matches_fp32(learner, split.development)


def test_a_student_learns_from_its_teacher_alone(
    load_cross_recipe, trained_model, toy_judgements, tmp_path, fit_network
):
    toy_judgements.write_parquet(tmp_path / "unlabelled.parquet")
    recipe = load_cross_recipe(
        f"model.teacher={trained_model[0]}", f"model.unlabelled={tmp_path}/unlabelled.parquet"
    )
    learner, split = build_learner(recipe, toy_judgements)
    learner.groups = [group for group in learner.groups if group.kind is TargetKind.UNLABELLED]
    assert {group.examples[0].source for group in learner.groups}.isdisjoint(split.development["source"])
    fit_network(learner, 8, 5e-3)
    assert compute_kendall(split.development["score"], learner.predict_scores(split.development)) > 0.7


def test_a_model_learns_from_minimal_pairs_alone(load_cross_recipe, toy_judgements, tmp_path, fit_network):
    pairs = toy_judgements.filter(system="system1").select(
        "source", "reference", good="reference", bad="hypothesis"
    )
    pairs.write_parquet(tmp_path / "pairs.parquet")
    learner, split = build_learner(
        load_cross_recipe(f"model.minimal_pairs={tmp_path}/pairs.parquet"), toy_judgements
    )
    learner.groups = [group for group in learner.groups if group.kind is TargetKind.LOWER_BOUND]
    fit_network(learner, 10, 5e-3)
    good, bad = (
        learner.predict_scores(split.development.filter(system=name)) for name in ("system0", "system1")
    )
    assert (good > bad).mean() > 0.9


def test_an_ensemble_as_the_teacher_stands_for_its_cross_encoder(
    load_cross_recipe, trained_model, toy_judgements, tmp_path
):
    shutil.copytree(trained_model[0], tmp_path / "ensemble/fast")
    write_manifest(tmp_path / "ensemble", "ensemble", open_model_directory("bundled").settings, {}, {})
    learner, _ = build_learner(load_cross_recipe(f"model.teacher={tmp_path}/ensemble"), toy_judgements)
    expected = load_network(str(trained_model[0]), "").state_dict()
    torch.testing.assert_close(learner.teacher.state_dict(), expected, atol=0, rtol=0)
    assert open_recipe_model("bundled", "cross", "").digest == open_model_directory("fast").digest


def test_a_flag_column_must_be_boolean(load_cross_recipe, toy_judgements, tmp_path):
    toy_judgements.with_columns(strong=1).write_parquet(path := tmp_path / "unlabelled.parquet")
    with pytest.raises(InputError, match=r"'strong' is Int32\. Save it as Boolean"):
        build_learner(load_cross_recipe(f"model.unlabelled={path}"), toy_judgements)


def test_an_invisible_translation_gets_no_synthetic_errors(load_cross_recipe, toy_judgements):
    hypothesis = pl.when(pl.col("score") == 0).then(pl.lit("\u200b")).otherwise("hypothesis")
    judgements = toy_judgements.with_columns(hypothesis=hypothesis)
    learner, _ = build_learner(load_cross_recipe("model.failures=1"), judgements)
    assert {group.kind for group in learner.groups} == {TargetKind.MQM}


def test_an_epoch_contains_every_judgement_once(load_cross_recipe, toy_judgements):
    learner, split = build_learner(load_cross_recipe(), toy_judgements)
    examples = [
        example for batch in learner.build_batches(1) for group in batch for example in group.examples
    ]
    assert sorted(example.hypothesis for example in examples) == sorted(split.train["hypothesis"])
    inputs = {(bool(example.source), bool(example.reference)) for example in examples}
    assert inputs == {(True, True), (True, False), (False, True)}


@pytest.mark.parametrize(
    ("setting", "error", "message"),
    [
        ("model.teacher=aligned", OptionError, "architecture 'aligned'"),
        ("model.layers=3", OptionError, "has 2"),
        ("model.start=fast", OptionError, "exactly one of"),
        ("model.minimal_pairs=absent.parquet", InputError, "absent.parquet"),
    ],
)
def test_an_invalid_setting_is_named(load_cross_recipe, toy_judgements, setting, error, message):
    with pytest.raises(error, match=message):
        build_learner(load_cross_recipe(setting), toy_judgements)


def test_held_out_minimal_pairs_are_not_trained_on(load_cross_recipe, toy_judgements, tmp_path):
    pairs = toy_judgements.filter(system="system1").select(
        "source",
        "reference",
        good="reference",
        bad="hypothesis",
        is_test=pl.when(pl.col("segment") < 10).then(True),
    )
    pairs.write_parquet(tmp_path / "pairs.parquet")
    settings = [f"minimal_pairs={tmp_path}/pairs.parquet", "held_out_pairs=0.5", "held_out_columns=is_test"]
    learner, split = build_learner(
        load_cross_recipe(*(f"model.{setting}" for setting in settings)), toy_judgements
    )
    actual = {group.examples[0].reference for group in learner.groups if group.kind is TargetKind.LOWER_BOUND}
    candidates = pairs.filter(pl.col("is_test").is_null()).join(split.train, "source", "semi")["reference"]
    assert actual == {text for text in candidates if zlib.crc32(text.encode()) % 100 >= 50} != set()
