import importlib.util
import random
import string
import sys
import types

import polars as pl
import pytest
import sacrebleu
from indicnlp.normalize.indic_normalize import IndicNormalizerFactory
from indicnlp.tokenize.indic_tokenize import trivial_tokenize

import mtgauge
from mtgauge.metrics.lexical.indic import get_indic_preprocessor

# The FLORES code, the code that IndicTrans2 gives to indic-nlp-library, and the script's code points.
LANGUAGES = [
    ("hin_Deva", "hi", range(0x900, 0x980)),
    ("gom_Deva", "kK", range(0x900, 0x980)),
    ("ben_Beng", "bn", range(0x980, 0xA00)),
    ("asm_Beng", "as", range(0x980, 0xA00)),
    ("pan_Guru", "pa", range(0xA00, 0xA80)),
    ("guj_Gujr", "gu", range(0xA80, 0xB00)),
    ("ory_Orya", "or", range(0xB00, 0xB80)),
    ("tam_Taml", "ta", range(0xB80, 0xC00)),
    ("tel_Telu", "te", range(0xC00, 0xC80)),
    ("kan_Knda", "kn", range(0xC80, 0xD00)),
    ("mal_Mlym", "ml", range(0xD00, 0xD80)),
    ("sin_Sinh", "si", range(0xD80, 0xE00)),
    ("sat_Olck", "or", range(0x1C50, 0x1C80)),
    ("mni_Mtei", "hi", [*range(0xAAE0, 0xAB00), *range(0xABC0, 0xAC00)]),
    ("urd_Arab", "ur", [*range(0x600, 0x700), *range(0xFB50, 0xFC00), *range(0xFE70, 0xFF00)]),
]
PIECES = [
    *string.punctuation,
    *"      \taZİıſK0123„“”–—´‘‚’…।॥\xa0\xad\u2003\u200b\u200c\u200d\u2060\ufeff\ufffe",
    *["1,000", "3.5", "12 / 5 / 2020", "10:30", "''", "´´"],
]


@pytest.fixture
def build_oracle(monkeypatch):
    def build_preprocessor(code):
        if code == "ur":
            if not (spec := importlib.util.find_spec("urduhack")):
                pytest.skip("run pip install --no-deps urduhack")
            # The package's own __init__ imports TensorFlow, which its normalisers do not use.
            package = types.ModuleType("urduhack")
            package.__path__, package.__spec__ = spec.submodule_search_locations, spec
            monkeypatch.setitem(sys.modules, "urduhack", package)
        normaliser = IndicNormalizerFactory().get_normalizer(code)
        return lambda text: " ".join(trivial_tokenize(normaliser.normalize(text.strip()), code))

    return build_preprocessor


def generate_texts(code_points, count):
    rng, letters = random.Random(0), list(map(chr, code_points))
    return [
        "".join(rng.choice(rng.choice([letters, PIECES])) for _ in range(rng.randrange(30)))
        for _ in range(count)
    ]


def assert_equals_published_scores(hypotheses, references, lang, preprocess):
    oracles = {
        "bleu:tokenize=indic": sacrebleu.BLEU(tokenize="none", force=True),
        "chrf:tokenize=indic": sacrebleu.CHRF(),
        "chrf++:tokenize=indic": sacrebleu.CHRF(word_order=2),
    }
    result = mtgauge.score(hypotheses, references, lang=lang, metrics=list(oracles))
    for key, oracle in oracles.items():
        expected = oracle.corpus_score(list(map(preprocess, hypotheses)), [list(map(preprocess, references))])
        assert result[key].score == pytest.approx(expected.score, abs=1e-9)
        assert result[key].equivalent is None


@pytest.mark.parametrize(("lang", "code", "code_points"), LANGUAGES)
def test_preprocessing_equals_indic_nlp_library(build_oracle, lang, code, code_points):
    letters = list(map(chr, code_points))
    partners = letters if code != "ur" else "\u0653\u0654\u0640\u064e\u0627a1,\u061f"
    texts = generate_texts(code_points, 1000)
    # Every pair of letters, also with a joiner after it and between them.
    texts += [" ".join(f"{a}{b}\u200d:{a}\u200d{b}{a}" for b in partners) for a in letters]
    expected = list(map(build_oracle(code), texts))
    assert list(map(get_indic_preprocessor(lang[-4:]), texts)) == expected


@pytest.mark.parametrize(("lang", "code", "code_points"), LANGUAGES)
def test_scores_equal_sacrebleu_on_preprocessed_text(build_oracle, lang, code, code_points):
    texts = generate_texts(code_points, 60)
    hypotheses, references = ([text + suffix for text in texts[:30]] for suffix in texts[-2:])
    assert_equals_published_scores(hypotheses, references, lang, build_oracle(code))


def test_urdu_is_normalised_and_split():
    # An Arabic kaf and yeh, a fatha, a digit before a hamza, and a number, which stays split in Urdu.
    text = "\u0643\u064e\u064aا؟2020ء میںUN نے 3.5 کہا۔"
    assert get_indic_preprocessor("Arab")(text) == "\u06a9\u06ccا ؟ 2020ء میں UN نے 3 . 5 کہا ۔"


@pytest.mark.parametrize("metric", ["bleu", "chrf", "chrf++"])
def test_english_gets_the_default_score(metric):
    texts = ["It costs “$3.50”, doesn’t it? Yes—it does."], ['It costs "$3.50", doesn\'t it? Yes, it does.']
    default, indic = mtgauge.score(
        *texts, lang="hi-en", metrics=[metric, f"{metric}:tokenize=indic"]
    ).values()
    assert (indic.score, indic.equivalent) == (default.score, default.equivalent)


@pytest.mark.parametrize("metric", ["bleu", "chrf++"])
def test_signature_reproduces_the_score_and_names_the_script(metric):
    texts = ["यह एक छोटा सा वाक्य है।"], ["यह एक छोटा सा वाक्य है |"]
    [result] = mtgauge.score(*texts, metrics=f"{metric}:tokenize=indic").values()
    assert result.score == pytest.approx(100)
    assert mtgauge.score(*texts, metrics=result.signature)[result.signature].score == result.score
    with pytest.raises(mtgauge.OptionError, match="script is Beng here, not Deva"):
        mtgauge.score(*texts, lang="bn", metrics=result.signature)


@pytest.mark.parametrize(("lang", "expected"), [("hi", [32.88, 55.79]), ("ml", [16.86, 49.73])])
def test_indicmt_eval_scores(data, lang, expected):
    rows = pl.read_parquet(data / "test" / f"indicmt-mqm.en-{lang}.parquet")
    metrics = "bleu:tokenize=indic,chrf++:tokenize=indic"
    result = mtgauge.score(rows["hypothesis"], rows["reference"], metrics=metrics)
    assert [round(metric.score, 2) for metric in result.values()] == expected
