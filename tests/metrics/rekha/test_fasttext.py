"""The readers, tested against models that fastText itself trains and saves."""

import gzip
import subprocess
import sys

import fasttext
import numpy as np
import pytest

import mtgauge
from mtgauge.cli import main
from mtgauge.errors import ModelError, OptionError
from mtgauge.metrics.rekha.fasttext import FastTextVectors, locate_vectors
from mtgauge.text.normalise import normalise_text
from mtgauge.text.words import split_words

TRAINING_SCRIPT = (
    "import fasttext, sys;"
    "fasttext.train_unsupervised(sys.argv[1], dim=24, epoch=2, minCount=int(sys.argv[3]),"
    " bucket=20000, lr=0.1, thread=1, verbose=0).save_model(sys.argv[2])"
)
VEC_TEXT = "4 3\ncar 1 0.1 0 \nAuto 0.9 0.1 0 \ntree 0 1 0 \nsea 0 0 1 \n"


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))


def train_model(directory, lines, min_count):
    text = "\n".join(" ".join(split_words(normalise_text(line))) for line in lines)
    (directory / "text").write_text(text, encoding="utf-8")
    # On one thread fastText leaves part of its matrix uninitialised, which only a fresh process survives.
    subprocess.run(
        [sys.executable, "-c", TRAINING_SCRIPT, directory / "text", directory / "model.bin", str(min_count)],
        check=True,
    )
    return fasttext.load_model(str(directory / "model.bin"))


def score_pair(vectors, hypothesis, reference, lang="en"):
    metric = f"rekha:stemmer=none:vectors={vectors}"
    return mtgauge.score([hypothesis], references=[reference], lang=lang, metrics=[metric])[metric]


def test_a_bin_file_gives_fasttexts_own_vectors(tmp_path):
    model = train_model(tmp_path, ["राम घर गया", "सीता घरों में गई", "the naïve walker talks"] * 50, 1)
    words = [*model.words[1:], "walks"]
    vectors = FastTextVectors(tmp_path / "model.bin")
    # fastText's word vector is the mean of its subwords' rows. This build's `model[word]` also normalises it.
    expected = [model.get_input_matrix()[model.get_subwords(word)[1]].mean(0) for word in words]
    assert vectors.compute_raw_vectors(words) == pytest.approx(np.array(expected), abs=1e-6)
    assert not vectors.get_vectors(["zzqx", "ᱥᱟᱱᱛᱟᱲᱤ", "walker zzqx"]).any()
    (tmp_path / "cut.bin").write_bytes((tmp_path / "model.bin").read_bytes()[:5000])
    with pytest.raises(ModelError, match="truncated"):
        score_pair(tmp_path / "cut.bin", "a", "b")


def test_all_three_formats_of_a_hindi_model_score_alike(data, tmp_path):
    model = train_model(
        tmp_path, (data / "parallel" / "ntrex128.en-hi.hi").read_text(encoding="utf-8").splitlines(), 3
    )
    lines = [f"{word} {' '.join(map(str, model[word]))} \n" for word in model.words]
    text = f"{len(lines)} 24\n{''.join(lines)}".encode()
    (tmp_path / "model.vec").write_bytes(text)
    (tmp_path / "model.vec.gz").write_bytes(gzip.compress(text, 1))
    for name in ("model.bin", "model.vec", "model.vec.gz"):
        assert score_pair(tmp_path / name, "अमेरिकी", "अमेरिका", "hi").score == 1
        assert score_pair(tmp_path / name, "अमेरिकी", "गया", "hi").score == 0


@pytest.mark.parametrize(
    "text",
    [
        VEC_TEXT,
        "\ufeff" + VEC_TEXT.replace("\n", "\r\n") + "\r\n",
        VEC_TEXT.partition("\n")[2],
        VEC_TEXT + "a\xa0b 1 1 1",
    ],
)
def test_vec_files_with_a_bom_crlf_or_no_header(tmp_path, text):
    (tmp_path / "tiny.vec").write_bytes(text.encode())
    pairs = [("car", "auto"), ("car", "tree"), ("car", "unknown"), ("unheard", "unknown")]
    assert [score_pair(tmp_path / "tiny.vec", *pair).score for pair in pairs] == [1, 0, 0, 0]


def test_the_signature_follows_the_files_content(tmp_path):
    (tmp_path / "tiny.vec").write_text(VEC_TEXT)
    before = score_pair(tmp_path / "tiny.vec", "car", "auto")
    (tmp_path / "tiny.vec").write_text(VEC_TEXT.replace("0.9", "-0.9"))
    after = score_pair(tmp_path / "tiny.vec", "car", "auto")
    assert (before.score, after.score) == (1, 0)
    assert before.signature != after.signature


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bad.vec", VEC_TEXT.replace("0 1 0", "0 1").encode(), "line 4: expected a word and 3 numbers"),
        ("bad.vec", VEC_TEXT.replace("0.9", "nan").encode(), "line 3"),
        ("bad.vec", VEC_TEXT.replace("4 3", "9 3").encode(), "contains 4 vectors"),
        ("bad.vec", b"", "no vectors"),
        ("bad.vec.gz", gzip.compress(VEC_TEXT.encode())[:-12], "complete"),
        ("bad.bin", VEC_TEXT.encode() * 9, "not a valid fastText model"),
        ("bad.bin", b"", "not a valid fastText model"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"{name}.*{cause}"):
        score_pair(tmp_path / name, "car", "auto")


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("fasttext", "facebook/fasttext-hi-vectors/model.bin"),
        ("facebook/fasttext-mr-vectors", "facebook/fasttext-mr-vectors/model.bin"),
        ("hf://team/vectors/hi/words.vec", "team/vectors/hi/words.vec"),
    ],
)
def test_hub_names_resolve_to_files(hub, setting, expected):
    owner, repository, name = expected.split("/", 2)
    hub.repositories[f"{owner}/{repository}"] = {name: expected.encode()}
    assert locate_vectors(setting, "hi").read_text() == expected


@pytest.mark.parametrize("setting", ["models/missing.vec", "glove", "fasttext"])
def test_a_missing_file_is_not_looked_for_on_the_hub(setting):
    with pytest.raises(OptionError):
        locate_vectors(setting, None)


def test_download_indexes_the_target_languages_vectors(hub, tmp_path, capsys):
    train_model(tmp_path, ["राम घर गया"] * 50, 1)
    hub.repositories["facebook/fasttext-hi-vectors"] = {"model.bin": (tmp_path / "model.bin").read_bytes()}
    assert main(["download", "-m", "rekha:vectors=fasttext"]) == 2
    assert "needs the target language" in capsys.readouterr().err
    assert main(["download", "-m", "rekha:vectors=fasttext", "-l", "en-hi"]) == 0
    assert len(list(tmp_path.rglob("keys.npy"))) == 1
