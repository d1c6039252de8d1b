import importlib.metadata
import random

import nltk
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from nltk.corpus import wordnet
from nltk.translate.meteor_score import meteor_score

import mtgauge
from mtgauge.cli import main
from mtgauge.errors import OptionError
from mtgauge.metrics.meteor import metric, treebank
from mtgauge.metrics.meteor import wordnet as database

_SENTENCE_TEXT = """The the a cat cats Cat dog hound car auto cars big large larger ran run running runs
go went quickly fast geese goose wolves leaves men buy purchase bought US us good galore , . n't"""
_FRAGMENT_TEXT = "can not cannot Gonna wanna gimme d ye more n t tis was s ll re VE word घर है ... -- '' 3,5"
WORDS = _SENTENCE_TEXT.split()
FRAGMENTS = [
    *"'\"`.,:;?!()[]{}<>*$%&-_«»“”‘’—…।\t\n\xa0\u200d\u01c2é\u0301中1",
    *_FRAGMENT_TEXT.split(),
    *" " * 12,
]


@pytest.fixture(scope="module", autouse=True)
def nltk_data(tmp_path_factory):
    """NLTK reads WordNet by byte offset, which needs LF line ends."""
    root = tmp_path_factory.mktemp("nltk_data")
    (directory := root / "corpora" / "wordnet").mkdir(parents=True)
    for path in database.find_wordnet_directory().iterdir():
        (directory / path.name).write_bytes(path.read_bytes().replace(b"\r\n", b"\n"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nltk.data, "path", [str(root)])
        yield


def score_with_nltk(hypotheses, references, **options):
    def tokenise(text):
        return nltk.word_tokenize(text, preserve_line=True)

    return [
        meteor_score(list(map(tokenise, texts)), tokenise(hypothesis), **options)
        for hypothesis, texts in zip(hypotheses, references, strict=True)
    ]


@pytest.mark.parametrize("options", [{}, {"alpha": 0.85, "beta": 0.2, "gamma": 0.6}])
def test_random_sentences_with_several_references(options):
    generator = random.Random(0)
    texts = [" ".join(generator.choices(WORDS, k=generator.randint(1, 14))) for _ in range(900)]
    hypotheses, references = ["", *texts[1:300]], list(zip(texts[300:600], texts[600:], strict=True))
    name = ":".join(["meteor", *(f"{key}={value}" for key, value in options.items())])
    result = mtgauge.score(hypotheses, references, metrics=name)[name]
    expected = score_with_nltk(hypotheses, references, **options)
    assert result.segments == expected
    assert result.score == pytest.approx(sum(expected) / len(expected))


@pytest.mark.parametrize("name", ["wmt22-mqm.zh-en", "wmt23-mqm.en-de", "indicmt-mqm.en-hi"])
def test_real_translations(data, name):
    rows = pl.read_parquet(data / "test" / f"{name}.parquet").sample(150, seed=0)
    hypotheses, references = rows["hypothesis"].to_list(), [[text] for text in rows["reference"]]
    actual = mtgauge.score(hypotheses, references, metrics="meteor")["meteor"].segments
    assert actual == score_with_nltk(hypotheses, references)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
@example("\"He said, 'tis John's (really): we cannot.\" ")
def test_the_tokeniser_equals_nltks(text):
    assert treebank.build_tokeniser()(text) == nltk.word_tokenize(text, preserve_line=True)


def test_synonyms_equal_nltks():
    lemmas = random.Random(0).sample(sorted(wordnet.words()), 150)
    words = [
        *map(str.lower, WORDS),
        *(lemma + suffix for lemma in lemmas for suffix in ("", "s", "ed", "er")),
    ]
    find_synonyms = database.WordNet(database.find_wordnet_directory()).find_synonyms
    for word in words:
        names = {name for synset in wordnet.synsets(word) for name in synset.lemma_names() if "_" not in name}
        assert find_synonyms(word) == names | {word}


def test_the_script_selects_the_tokeniser_and_the_signature_reproduces():
    result = mtgauge.score(["我喜欢猫"], ["我很喜欢猫"], metrics="meteor")["meteor"]
    assert result.score == meteor_score([list("我很喜欢猫")], list("我喜欢猫"))
    assert f":wordnet={wordnet.get_version()}:nltk={nltk.__version__}" in result.signature
    assert mtgauge.load(result.signature).score(["我喜欢猫"], ["我很喜欢猫"]).score == result.score
    with pytest.raises(OptionError, match="alpha cannot be 9"):
        mtgauge.load("meteor:alpha=9")


@pytest.mark.parametrize("package", ["nltk", "wn", "wn without data"])
def test_a_missing_extra_names_its_install_command(package, monkeypatch, capsys, examples):
    if package == "nltk":
        monkeypatch.setattr(metric, "version", lambda _: importlib.metadata.version("absent-package"))
    elif package == "wn":
        monkeypatch.setattr(
            database, "distribution", lambda _: importlib.metadata.distribution("absent-package")
        )
    else:
        monkeypatch.setattr(database, "WORDNET_VERSION", "0")
    assert main(["meta", str(examples / "judgements.csv"), "-m", "meteor"]) == 2
    assert "pip install '.[meteor]'" in capsys.readouterr().err
