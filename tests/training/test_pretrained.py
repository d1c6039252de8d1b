import shutil

import pytest
import transformers

from mtgauge.encoders.pretrained import load_pretrained, load_pretrained_tokenizer
from mtgauge.errors import ModelError


@pytest.mark.parametrize("model", ["tiny_bert", "tiny_mt5"])
def test_a_model_without_its_tokeniser_is_rejected(model, request, tmp_path):
    shutil.copy(request.getfixturevalue(model) / "config.json", tmp_path)
    with pytest.raises(ModelError, match=r"has no tokeniser|cannot load"):
        load_pretrained_tokenizer(str(tmp_path))


def test_the_tokeniser_is_downloaded_when_only_the_config_is_cached(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    name = "sentence-transformers/all-MiniLM-L6-v2"
    load_pretrained(transformers.AutoConfig.from_pretrained, name)
    assert list(tmp_path.rglob("config.json"))
    assert load_pretrained_tokenizer(name).tokenize("the cat") == ["the", "cat"]


@pytest.mark.parametrize("name", ["runs/pretrained", "./encoder", "a/b/c"])
def test_a_missing_directory_is_not_requested_from_the_hub(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match="there is no such directory"):
        load_pretrained(pytest.fail, name)
