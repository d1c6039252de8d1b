import shutil
import sys
import types
from pathlib import Path

import huggingface_hub
import pytest

import mtgauge
from mtgauge.encoders.cache import enable_full_verification


def compute_score(model):
    name = f"comet:model={model}"
    return mtgauge.score(["Hund"], sources=["cat"], references=["Katze"], metrics=[name])[name].score


@pytest.mark.parametrize("is_zip", [True, False])
def test_code_in_a_pickle_is_not_run(is_zip, tiny, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(mtgauge.ModelError, match="would run code"):
        compute_score(tiny(extra={"callbacks": Payload(), "is_zip": is_zip}).directory)
    assert not (tmp_path / "ran").exists()


def test_lightnings_own_classes_need_no_lightning(tiny, monkeypatch):
    module = types.ModuleType("pytorch_lightning.callbacks")
    module.EarlyStopping = type("EarlyStopping", (), {"__module__": module.__name__})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pytorch_lightning", module)
        patch.setitem(sys.modules, module.__name__, module)
        model = tiny(extra={"callbacks": {module.EarlyStopping: {"patience": 1}}})
    assert compute_score(model.directory) == pytest.approx(model.score("Hund", "cat", "Katze"), abs=2e-6)


def test_the_checkpoint_file_can_be_named_itself(tiny):
    model = tiny()
    expected = compute_score(model.directory)
    assert compute_score(model.file.rename(model.file.with_name("epoch=1-step=2.ckpt"))) == expected


def test_a_checkpoint_in_the_format_before_pytorch_1_6_is_read(tiny):
    model = tiny(extra={"is_zip": False})
    assert compute_score(model.directory) == pytest.approx(model.score("Hund", "cat", "Katze"), abs=2e-6)


def test_a_hub_model_is_used_without_a_request_after_its_first_use(tiny, hub):
    model = tiny()
    hub.add_directory("someone/comet", model.directory)
    assert compute_score("someone/comet") == compute_score(model.directory)
    hub.requests.clear()
    assert compute_score("someone/comet") == compute_score(model.directory)
    assert hub.requests == []


def test_a_stale_hparams_file_in_the_hub_cache_is_refreshed(tiny, hub, monkeypatch, caplog):
    def publish_model(commit, transformation):
        model = tiny(layer_transformation="sparsemax", yaml_only={"layer_transformation": transformation})
        hub.add_directory("someone/comet", model.directory)
        hub.commit = commit * 40
        return pytest.approx(model.score("Hund", "cat", "Katze"), abs=2e-6)

    sparsemax_score = publish_model("a", "sparsemax")
    for name in ("hparams.yaml", "checkpoints/model.ckpt"):  # As another tool would cache it.
        huggingface_hub.hf_hub_download("someone/comet", name)
    softmax_score = publish_model("b", "sparsemax_patch")
    with monkeypatch.context() as patch:
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        assert compute_score("someone/comet") == sparsemax_score != softmax_score.expected
        assert "may be outdated" in caplog.text
    assert compute_score("someone/comet") == softmax_score
    publish_model("c", "sparsemax")
    assert compute_score("someone/comet") == softmax_score
    with enable_full_verification():
        assert compute_score("someone/comet") == sparsemax_score


def delete_tensor(model):
    del model.tensors["encoder.model.encoder.layer.1.output.dense.bias"]
    model.save_checkpoint()


@pytest.mark.parametrize(
    ("damage_model", "message"),
    [
        (lambda model: model.file.unlink(), r"there is no .*model\.ckpt"),
        (lambda model: model.file.write_bytes(model.file.read_bytes()[:5000]), "truncated"),
        (lambda model: model.save_checkpoint(hyper_parameters={}), "lacks the setting pretrained_model"),
        (delete_tensor, "lacks the tensor encoder.model.encoder.layer.1"),
        (lambda model: (model.directory / "hparams.yaml").write_text("["), "not YAML"),
        (lambda model: shutil.rmtree(model.directory), "there is no such directory"),
        (lambda model: shutil.rmtree(model.directory / "encoder"), "encoder: there is no such directory"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(damage_model, message, tiny):
    model = tiny()
    damage_model(model)
    with pytest.raises(mtgauge.ModelError, match=message):
        compute_score(model.directory)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"yaml_only": {"class_identifier": "xcomet_metric"}}, "xcomet_metric"),
        ({"encoder_model": "XLM-RoBERTa-XL"}, "encoder_model is XLM-RoBERTa-XL"),
        ({"activations": "Mish"}, "Mish"),
    ],
)
def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(settings, message, tiny, hub):
    hub.add_directory("someone/comet", tiny(**settings).directory)
    with pytest.raises(mtgauge.ModelError, match=message):
        compute_score("someone/comet")
    assert hub.list_downloads() == ["hparams.yaml"]


def test_an_unsupported_setting_that_only_the_checkpoint_has_is_refused(tiny):
    with pytest.raises(mtgauge.ModelError, match="pool is sum"):
        compute_score(tiny(pool="sum", yaml_only={"pool": "avg"}).directory)
