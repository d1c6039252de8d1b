import sys
import urllib.error

import pytest
import sentencepiece
from sacrebleu import BLEU
from sacrebleu.tokenizers import tokenizer_ja_mecab, tokenizer_spm

from mtgauge.data.segments import ScoringConfig
from mtgauge.errors import MissingExtraError, ModelError
from mtgauge.metrics.registry import load_metric

TEXT = ["the cats sat on the mat", "a cat sits on those mats", "that hat is not the cat's"]


def test_spbleu_equals_sacrebleus_with_a_small_model(tmp_path, monkeypatch, assert_equals_sacrebleu):
    monkeypatch.setattr(tokenizer_spm, "SACREBLEU_DIR", str(tmp_path))
    (tmp_path / "models").mkdir()
    with (tmp_path / "models" / "flores200sacrebleuspm").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXT), model_writer=file, vocab_size=20, minloglevel=2
        )
    oracle = BLEU(tokenize="flores200", effective_order=True)
    name = "bleu:tokenize=flores200:effective_order=yes"
    assert_equals_sacrebleu(name, oracle, TEXT[:2], [(TEXT[1],), (TEXT[2], TEXT[0])])


def test_mecab_equals_sacrebleus_and_its_dictionary_is_in_the_signature(assert_equals_sacrebleu):
    pytest.importorskip("ipadic")
    name, oracle = "bleu:tokenize=ja-mecab", BLEU(tokenize="ja-mecab")
    assert_equals_sacrebleu(
        name, oracle, ["私は今日学校へ歩いて行きます。"], [("私は明日学校へ歩いて行きます。",)]
    )
    signature = load_metric(name).build_signature(ScoringConfig())
    assert "-IPA" in signature
    assert load_metric(signature).build_signature(ScoringConfig()) == signature


def test_a_failed_download_names_its_cause(tmp_path, monkeypatch):
    def fail_download(*arguments):
        raise urllib.error.URLError("no route")

    monkeypatch.setattr(tokenizer_spm, "SACREBLEU_DIR", str(tmp_path))
    monkeypatch.setattr(tokenizer_spm, "download_file", fail_download)
    with pytest.raises(ModelError, match="no route"):
        load_metric("bleu:tokenize=flores101").metric.load_models()


def test_a_missing_package_names_the_extra(monkeypatch):
    monkeypatch.setattr(tokenizer_ja_mecab, "MeCab", None)
    with pytest.raises(MissingExtraError, match=r"\[tokenizers\]"):
        load_metric("bleu:tokenize=ja-mecab").metric.load_models()
    monkeypatch.setitem(sys.modules, "sacrebleu", None)
    with pytest.raises(MissingExtraError, match=r"\[tokenizers\]"):
        load_metric("bleu:tokenize=flores200").metric.load_models()
