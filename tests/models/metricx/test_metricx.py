"""Compares `metricx` with Transformers' forward pass, on a small mT5 with random weights."""

import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import save_file

import mtgauge
from mtgauge.cli import main
from mtgauge.errors import ModelError
from mtgauge.models.metricx import model as metricx_model

SHAPE = {"d_model": 24, "d_kv": 8, "num_heads": 4, "d_ff": 40, "num_layers": 3, "num_decoder_layers": 2}


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    network = transformers.MT5ForConditionalGeneration(
        transformers.MT5Config(vocab_size=250112, **SHAPE)
    ).eval()
    network.lm_head.weight = torch.nn.Parameter(torch.randn(250112, 24))
    for name, parameter in network.named_parameters():
        if "layer_norm" in name or "attention_bias" in name:
            parameter.data += 0.3 * torch.randn_like(parameter)
    # Along the mean state, so that scores are not clipped.
    tokens = torch.randint(3, 30000, (8, 40))
    outputs = network(tokens, decoder_input_ids=tokens[:, :1] * 0, output_hidden_states=True)
    mean = outputs.decoder_hidden_states[-1].mean((0, 1)).detach()
    network.lm_head.weight.data[250089] = 10 * mean / mean.square().sum()
    return network


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained("google/flan-t5-small")


@pytest.fixture(scope="module")
def checkpoint(network, tokenizer, tmp_path_factory):
    directory = tmp_path_factory.mktemp("metricx")
    config = {"model_type": "mt5", "vocab_size": 250112, "feed_forward_proj": "gated-gelu", **SHAPE}
    (directory / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": False}))
    torch.save(network.state_dict(), directory / "pytorch_model.bin")
    tokenizer.save_pretrained(directory)
    return directory


@pytest.fixture(scope="module")
def compute_expected(network, tokenizer):
    @torch.no_grad()
    def compute(hypothesis, source, reference=None):
        text = f"source: {source} candidate: {hypothesis}" + (f" reference: {reference}" if reference else "")
        tokens = torch.tensor([tokenizer(text, max_length=1536, truncation=True)["input_ids"][:-1]])
        return network(tokens, decoder_input_ids=torch.tensor([[0]])).logits[0, 0, 250089].clamp(0, 25).item()

    return compute


@pytest.fixture(scope="module")
def texts(examples):
    names = "system-a", "source", "reference"
    return [(examples / "en-de" / f"{name}.txt").read_text(encoding="utf-8").splitlines() for name in names]


@pytest.mark.parametrize("batch_tokens", [1, 200, 100_000])
def test_scores_match_transformers_at_any_batch_size(
    checkpoint, compute_expected, texts, monkeypatch, batch_tokens
):
    monkeypatch.setattr(metricx_model, "_CPU_ENCODER_TOKENS", batch_tokens)
    monkeypatch.setattr(metricx_model, "_BATCH_TOKENS", 2 * batch_tokens)
    hypotheses, sources, references = texts
    metric = mtgauge.load(f"metricx:model={checkpoint}")
    expected = list(map(compute_expected, hypotheses, sources, references, strict=True))
    assert 0 < min(expected) < max(expected) - 0.5 < 24
    assert metric.score(hypotheses, references, sources).segments == pytest.approx(expected, abs=1e-4)
    without_reference = list(map(compute_expected, hypotheses, sources, strict=True))
    assert metric.score(hypotheses, None, sources).segments == pytest.approx(without_reference, abs=1e-4)


def test_long_input_is_cut_as_published_and_reported(checkpoint, compute_expected, texts):
    hypothesis, source, reference = (" ".join(lines * 6) for lines in texts)
    name = f"metricx:model={checkpoint}"
    result = mtgauge.score(["", hypothesis], ["Ja.", reference], ["Yes.", source], metrics=name)
    expected = [compute_expected("", "Yes.", "Ja."), compute_expected(hypothesis, source, reference)]
    assert result[name].segments == pytest.approx(expected, abs=1e-4)
    lines = {notice.kind: notice.lines for notice in result.notices}
    assert (lines["metricx-empty"], lines["metricx-cut"]) == ((1,), (2,))


def test_several_references_are_averaged_and_a_source_is_optional(checkpoint, compute_expected):
    result = mtgauge.load(f"metricx:model={checkpoint}").score(["Ja."], [["Ja!", "", "Gewiss."]])
    expected = (compute_expected("Ja.", "", "Ja!") + compute_expected("Ja.", "", "Gewiss.")) / 2
    assert result.score == pytest.approx(expected, abs=1e-4)
    assert "precision=fp32" in result.signature
    assert "inputs=ref" in result.signature
    assert mtgauge.load(result.signature).score(["Ja."], [["Ja!", "", "Gewiss."]]).score == result.score


def test_sharded_safetensors_give_the_same_scores(checkpoint, network, compute_expected, tmp_path):
    shutil.copytree(checkpoint, tmp_path, ignore=shutil.ignore_patterns("*.bin"), dirs_exist_ok=True)
    weights = {
        name: tensor.clone() for name, tensor in network.state_dict().items() if "embed_tok" not in name
    }
    shards = {name: f"part-{index % 2}.safetensors" for index, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_file({name: weights[name] for name in weights if shards[name] == shard}, tmp_path / shard)
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    expected = compute_expected("Ja.", "Yes.")
    for precision, tolerance in ("fp32", 1e-4), ("bf16", 0.5):
        metric = mtgauge.load(f"metricx:model={tmp_path}:precision={precision}")
        assert metric.score(["Ja."], None, ["Yes."]).score == pytest.approx(expected, abs=tolerance)
    save_file({"shared.weight": weights["shared.weight"]}, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match=r"lacks 'lm_head\.weight'"):
        mtgauge.load(f"metricx:model={tmp_path}")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("pytorch_model.bin", "damaged", "damaged or holds more than tensors"),
        ("config.json", '{"vocab_size": 32128}', "mT5's architecture"),
        ("config.json", "[", "not a JSON object"),
    ],
)
def test_a_damaged_checkpoint_is_named(checkpoint, examples, tmp_path, capsys, name, content, message):
    shutil.copytree(checkpoint, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text(content)
    arguments = [examples / "en-de/system-a.txt", "-s", examples / "en-de/source.txt"]
    assert main(["score", *map(str, arguments), "-m", f"metricx:model={tmp_path}"]) == 2
    assert message in capsys.readouterr().err
