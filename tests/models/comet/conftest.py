"""TinyModel checkpoints in COMET's layout, made of Transformers' XLM-R and plain PyTorch layers."""

import pytest
import torch
import yaml
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn
from transformers import XLMRobertaConfig, XLMRobertaModel

SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]
WORDS = ["the", "cat", "sat", "on", "a", "mat", "die", "Katze", "saß", "auf", "der", "Matte", "Hund"]
FEATURE_COUNTS = {"regression_metric": 6, "referenceless_regression_metric": 4, "unified_metric": 1}
LOGITS = [0.5, 0.1, 0.3, -1.0]
# Computed by hand: the three largest logits minus (0.9 - 1) / 3 sum to one.
SPARSEMAX = [0.5 + 0.1 / 3, 0.1 + 0.1 / 3, 0.3 + 0.1 / 3, 0.0]
GAMMA = 1.3


@pytest.fixture(scope="session")
def comet_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def _use_private_cache(comet_cache, monkeypatch):
    monkeypatch.setenv("MTGAUGE_CACHE", str(comet_cache))


class TinyModel:
    """Writes a checkpoint, and scores a row with the same weights in PyTorch."""

    def __init__(self, directory, kind="regression_metric", yaml_only=None, extra=None, **settings):
        torch.manual_seed(0)
        self.directory, self.kind, self.name = directory, kind, f"comet:model={directory}"
        self.file = directory / "checkpoints" / "model.ckpt"
        vocabulary = {word: index for index, word in enumerate(SPECIAL_TOKENS + WORDS)}
        self.tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
        self.tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        config = XLMRobertaConfig(
            vocab_size=len(vocabulary),
            hidden_size=32,
            num_hidden_layers=3,
            num_attention_heads=2,
            intermediate_size=64,
            max_position_embeddings=26,
            layer_norm_eps=1e-5,
        )
        config.save_pretrained(directory / "encoder")
        self.tokenizer.save(str(directory / "encoder" / "tokenizer.json"))
        self.encoder = XLMRobertaModel(config, add_pooling_layer=False).eval().requires_grad_(False)
        for weight in self.encoder.parameters():
            weight += 0.1 * torch.randn_like(weight)
        self.head = nn.Sequential(
            *(nn.Linear(32 * FEATURE_COUNTS[kind], 16), nn.Tanh(), nn.Identity()),
            *(nn.Linear(16, 8), nn.Tanh(), nn.Identity()),
            nn.Linear(8, 1),
            nn.Sigmoid() if settings.get("final_activation") else nn.Identity(),
        ).requires_grad_(False)
        self.settings = {"pretrained_model": str(directory / "encoder"), "hidden_sizes": [16, 8], **settings}
        hparams = {"class_identifier": kind, **self.settings, **(yaml_only or {})}
        self.uses_sparsemax = hparams.get("layer_transformation") == "sparsemax"
        (directory / "hparams.yaml").write_text(yaml.safe_dump(hparams))
        self.tensors = {
            **self.encoder.state_dict(prefix="encoder.model."),
            **self.head.state_dict(prefix="estimator.ff."),
            **{f"layerwise_attention.scalar_parameters.{i}": torch.tensor([x]) for i, x in enumerate(LOGITS)},
            "layerwise_attention.gamma": torch.tensor([GAMMA]),
        }
        self.save_checkpoint(**(extra or {}))

    def save_checkpoint(self, is_zip=True, **extra):
        self.file.parent.mkdir(exist_ok=True)
        contents = {"state_dict": self.tensors, "hyper_parameters": self.settings, **extra}
        torch.save(contents, self.file, _use_new_zipfile_serialization=is_zip)

    def embed_texts(self, *texts):
        ids = [0]
        for text in texts:
            words = self.tokenizer.encode(text).ids[:20]
            ids += [*(word for word in words if word != 1 or len(texts) == 1), 2, 2]
        ids = torch.tensor(ids[:-1][:24])
        layers = self.encoder(ids[None], torch.ones(1, len(ids)), output_hidden_states=True).hidden_states
        layers = torch.cat(layers)
        pool = "cls" if self.kind == "unified_metric" else self.settings.get("pool", "avg")
        if pool == "default":
            return layers[-1, 0]
        if "layer" in self.settings:
            states = layers[self.settings["layer"]]
        else:
            if self.settings.get("layer_norm", True):
                layers = nn.functional.layer_norm(layers, layers.shape[1:], eps=1e-12)
            weights = torch.tensor(SPARSEMAX) if self.uses_sparsemax else torch.tensor(LOGITS).softmax(0)
            states = GAMMA * torch.einsum("l,ltw->tw", weights, layers)
        return {"cls": states[0], "avg": states[ids != 1].sum(0) / len(ids), "max": states[ids != 1].amax(0)}[
            pool
        ]

    def score(self, hypothesis, *others):
        """`others` are the source, the reference or both."""
        if self.kind == "unified_metric":
            views = [others] if len(others) == 1 else [others[:1], others[1:], others]
            return sum(self.head(self.embed_texts(hypothesis, *view)).item() for view in views) / len(views)
        mt, src, ref = self.embed_texts(hypothesis), self.embed_texts(others[0]), self.embed_texts(others[-1])
        if self.kind == "regression_metric":
            return self.head(
                torch.cat([mt, ref, mt * ref, (mt - ref).abs(), mt * src, (mt - src).abs()])
            ).item()
        return self.head(torch.cat([mt, src, mt * src, (mt - src).abs()])).item()


@pytest.fixture
def tiny(tmp_path):
    return lambda *arguments, **settings: TinyModel(tmp_path / "model", *arguments, **settings)
