"""Tiny random models and a toy task, so that complete runs take seconds."""

import numpy as np
import polars as pl
import pytest
import torch
import transformers

from mtgauge.training.pipeline import create_workspace, train_model
from mtgauge.training.recipe import load_recipe

WORDS = [f"w{number}" for number in range(40)]
PIECES = [f"▁{word}" for word in [*WORDS, "bad", "[SEP]"]] + list("▁.wbad0123456789")

RECIPE = """
architecture = "joint"
[data]
development = 0.25
[model]
encoder = "{encoder}"
hidden = [16, 8]
max_tokens = 48
[training]
epochs = 4
rate = 3e-3
evaluations = 1
"""


@pytest.fixture(scope="session")
def toy_judgements():
    """Judgements with a penalty of 5 for each word "bad"."""
    generator = np.random.default_rng(0)
    rows = []
    for segment in range(48):
        source, reference = (generator.choice(WORDS, 5).tolist() for _ in range(2))
        for error_count in range(4):
            hypothesis = generator.permutation(["bad"] * error_count + reference[error_count:])
            texts = (" ".join(words) for words in (source, hypothesis, reference))
            rows.append(
                ("toy-mqm", "en-de", None, segment, f"system{error_count}", *texts, -5.0 * error_count)
            )
    columns = ["dataset", "lp", "doc", "segment", "system", "source", "hypothesis", "reference", "score"]
    return pl.DataFrame(rows, schema=columns, orient="row")


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bert")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", "sep", ".", "bad", *WORDS]
    transformers.BertTokenizer(vocab={word: index for index, word in enumerate(vocabulary)}).save_pretrained(
        directory
    )
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
    )
    transformers.BertModel(config).save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def t5_tokenizer():
    pieces = ["<pad>", "</s>", "<unk>", *PIECES]
    return transformers.T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)


@pytest.fixture(scope="session")
def tiny_mt5(tmp_path_factory, t5_tokenizer):
    """A full encoder-decoder, as mT0 is published."""
    directory = tmp_path_factory.mktemp("mt5")
    t5_tokenizer.save_pretrained(directory)
    torch.manual_seed(0)
    config = transformers.MT5Config(
        vocab_size=len(t5_tokenizer), d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2
    )
    transformers.MT5ForConditionalGeneration(config).save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def recipe_file(tmp_path_factory, tiny_bert):
    path = tmp_path_factory.mktemp("recipe") / "toy.toml"
    path.write_text(RECIPE.format(encoder=tiny_bert.as_posix()))
    return path


@pytest.fixture(scope="session")
def load_toy_recipe(recipe_file):
    return lambda *overrides: load_recipe(recipe_file, overrides)


@pytest.fixture
def load_weights_without_export(monkeypatch):
    """Stub out the slow ONNX export of joint models and its scoring, and return a reader of the weights."""
    monkeypatch.setattr(
        "mtgauge.training.joint._export_module",
        lambda module, example, axes, stem: torch.save(module.state_dict(), stem),
    )
    monkeypatch.setattr(
        "mtgauge.training.export.score_with_model", lambda model, rows: rows["score"].to_numpy()
    )
    return lambda directory: {
        f"{name}.{key}": value
        for name in ("encoder", "head")
        for key, value in torch.load(directory / name).items()
    }


@pytest.fixture
def train_toy_model(load_toy_recipe, toy_judgements, load_weights_without_export, tmp_path):
    """Return a function that trains into `tmp_path / name` and returns the result and the weights."""

    def train_and_load(*overrides, name="model", judgements=toy_judgements):
        result = train_model(load_toy_recipe(*overrides), judgements, create_workspace(tmp_path / name))
        return result, load_weights_without_export(tmp_path / name)

    return train_and_load


@pytest.fixture(scope="session")
def fit_network():
    """Return a minimal training loop, for tests that change a learner's data."""

    def fit_learner(learner, epoch_count, rate):
        optimiser = torch.optim.AdamW(learner.network.train().parameters(), rate)
        for epoch in range(epoch_count):
            for batch in learner.build_batches(epoch):
                learner.compute_loss(batch).backward()
                optimiser.step()
                optimiser.zero_grad()
        learner.network.eval()

    return fit_learner


@pytest.fixture(scope="session")
def assert_bf16_matches_fp32():
    """Return a check of a learner under bf16 autocast, the default on a GPU."""

    def check_learner(learner, rows):
        learner.network.eval()
        batch, results = learner.build_batches(0)[0], []
        for is_bf16 in (False, True):
            with torch.autocast("cpu", torch.bfloat16, enabled=is_bf16):
                loss = learner.compute_loss(batch)
                with torch.no_grad():
                    results.append([loss.item(), *learner.predict_scores(rows)])
            loss.backward()
        assert results[0] != results[1]
        np.testing.assert_allclose(*results, atol=0.02, rtol=0.02)
        parameters = learner.network.parameters()
        assert all(value.grad.isfinite().all() for value in parameters if value.grad is not None)
        learner.network.zero_grad()

    return check_learner


@pytest.fixture(scope="session")
def recipes_directory(examples):
    return examples.parent / "recipes"
