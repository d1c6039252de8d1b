import math
import zlib

import numpy as np
import polars as pl
import pytest
import torch
import transformers

from mtgauge.errors import ModelError
from mtgauge.models.directory import open_model_directory
from mtgauge.training.contrastive import Learner
from mtgauge.training.data import prepare_data
from mtgauge.training.development import compute_agreement_by_set
from mtgauge.training.mining import NO_NEGATIVE, mine_negatives
from mtgauge.training.pipeline import create_workspace, train_model
from mtgauge.training.recipe import load_recipe
from mtgauge.training.vectors import add_disk_cache, load_sentence_embedder

CPU = torch.device("cpu")


def embed_randomly(texts):
    vectors = np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=8) for text in texts])
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture
def load_pretraining_recipe(recipes_directory, tiny_bert):
    overrides = (
        f"model.encoder={tiny_bert}",
        f"model.miner={tiny_bert}",
        "model.negatives=3",
        "data.development=0.25",
    )
    use = "data.use=[{scale=[-20,0],gamma=0.8}]"
    return lambda *settings: load_recipe(
        recipes_directory / "paper" / "pretrain.toml", [*overrides, use, *settings]
    )


@pytest.mark.parametrize("similarity", ["cosine", "dot"])
@pytest.mark.parametrize("loss", ["paper", "alpha-everywhere", "n-pair"])
def test_the_loss_equals_the_equations(
    load_pretraining_recipe, toy_judgements, tiny_bert, tmp_path, loss, similarity
):
    recipe = load_pretraining_recipe(
        f"model.loss={loss}", f"model.similarity={similarity}", "training.batch_size=5"
    )
    toy_judgements = toy_judgements.with_columns(
        reference=pl.when(pl.col("system") != "system1").then("reference")
    )
    split = prepare_data(toy_judgements, recipe.data, 0)
    learner, batch = Learner(recipe, split, CPU, tmp_path), np.array([0, 1, 6, 11, 18])
    tokenizer, model = (
        auto_class.from_pretrained(tiny_bert)
        for auto_class in (transformers.AutoTokenizer, transformers.AutoModel)
    )

    def compute_similarity(*texts):
        x, y = (model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0) for text in texts)
        return (x @ y / (x.norm() * y.norm() if similarity == "cosine" else 1)).item()

    total, rows = 0, split.train[batch].to_dicts()
    for index, row in enumerate(rows):
        source, target = row["source"], (row["score"] + 20) / 20
        for side, tau, alpha in [("reference", 0.5, 1), ("hypothesis", 2.0, 0.8 * target)]:
            if not row[side]:
                continue
            positive = compute_similarity(source, row[side]) / tau
            if loss == "n-pair":  # Sohn 2016, equation 3
                others = [other[side] for other in rows if other["source"] != source and other[side]]
                total += alpha * math.log(
                    1 + sum(math.exp(compute_similarity(source, text) / tau - positive) for text in others)
                )
                continue
            scale = alpha if loss == "alpha-everywhere" else 1
            negatives = learner.list_negatives(batch, side)[index]
            assert len(set(negatives)) == 3
            negative_sum = sum(math.exp(scale * compute_similarity(source, text) / tau) for text in negatives)
            total -= math.log(math.exp(alpha * positive) / (math.exp(alpha * positive) + negative_sum))
    learner.network.eval()
    assert learner.compute_loss(batch).item() == pytest.approx(total / len(batch), rel=1e-4)


@pytest.mark.parametrize("furthest", [True, False])
@pytest.mark.parametrize("column", ["reference", "hypothesis"])
def test_mined_negatives_equal_brute_force(toy_judgements, column, furthest):
    # The second pair has too few texts to fill a row.
    rows = toy_judgements.with_columns(
        lp=pl.when(pl.col("segment") < 46).then("lp").otherwise(pl.lit("en-hi"))
    )
    texts, negatives = mine_negatives(rows, column, embed_randomly, 6, furthest=furthest)
    assert (negatives == NO_NEGATIVE).any()
    vectors = {text: embed_randomly([text])[0] for text in {*rows["source"], *rows[column]}}
    for row, indices in zip(rows.to_dicts(), negatives, strict=True):
        pool = set(rows.filter(pl.col("lp") == row["lp"], pl.col("source") != row["source"])[column])
        expected = sorted(
            pool, key=lambda text: np.linalg.norm(vectors[text] - vectors[row["source"]]), reverse=furthest
        )
        assert [texts[index] for index in indices if index != NO_NEGATIVE] == expected[:6]


def test_pretraining_lowers_the_loss(load_pretraining_recipe, toy_judgements, tmp_path):
    settings = "training.batch_size=8", "training.accumulate=1", "training.rate=1e-2", "model.mining=nearest"
    recipe = load_pretraining_recipe(*settings, "training.epochs=3")
    result = train_model(recipe, toy_judgements, create_workspace(tmp_path / "encoder"))
    split = prepare_data(toy_judgements, recipe.data, 0)
    before, after = (
        Learner(variant, split, CPU, tmp_path)
        for variant in (recipe, load_pretraining_recipe(*settings, f"model.encoder={tmp_path / 'encoder'}"))
    )
    all_indices = np.arange(len(split.train))
    assert after.compute_loss(all_indices) < before.compute_loss(all_indices) - 0.2
    with torch.no_grad():
        after.network.eval()
        expected = compute_agreement_by_set(split.development, after.predict_scores(split.development))
    assert result.after == expected
    with pytest.raises(ModelError, match="pretrained encoder, not yet a metric"):
        open_model_directory(tmp_path / "encoder")


def test_bf16_training_matches_fp32(
    load_pretraining_recipe, toy_judgements, assert_bf16_matches_fp32, tmp_path
):
    recipe = load_pretraining_recipe()
    split = prepare_data(toy_judgements, recipe.data, 0)
    assert_bf16_matches_fp32(Learner(recipe, split, CPU, tmp_path), split.development)


def test_each_text_is_embedded_once_across_runs(tmp_path):
    embedded_texts = []
    for texts in (["a", "b", "a"], ["c", "b"]):
        cache = add_disk_cache(
            "random",
            embed_randomly(["a"]).shape[1],
            lambda batch: embedded_texts.extend(batch) or embed_randomly(batch),
            tmp_path,
        )
        assert np.array_equal(cache(texts), embed_randomly(texts))
    assert sorted(embedded_texts) == ["a", "b", "c"]


@pytest.mark.parametrize("cache", [False, True])
def test_sentence_vectors_outlive_a_run_only_on_request(
    load_pretraining_recipe, toy_judgements, tmp_path, monkeypatch, cache
):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))
    recipe = load_pretraining_recipe("data.sample=16", *["training.cache=true"] * cache)
    train_model(recipe, toy_judgements, create_workspace(tmp_path / "encoder"))
    assert {path.name for path in tmp_path.iterdir()} == ({"encoder", "cache"} if cache else {"encoder"})
    assert len(list(tmp_path.rglob("*.sqlite"))) == cache


def test_sentence_t5_embeds_a_paraphrase_nearest(tmp_path):
    texts = ["A man is playing a guitar.", "Someone plays the guitar.", "Interest rates rose in March."]
    vectors = load_sentence_embedder("sentence-transformers/sentence-t5-base", CPU, tmp_path)(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.15
