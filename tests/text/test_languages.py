import pytest

import mtgauge
from mtgauge.errors import OptionError
from mtgauge.text.languages import resolve_config
from mtgauge.text.scripts import UNSPACED_SCRIPTS


def resolve_languages(lang, *sample):
    config = resolve_config(lang, sample, references=1, has_sources=False)
    return config.source, config.target, config.script


@pytest.mark.parametrize(
    ("lang", "expected"),
    [
        ("hi", (None, "hi", "Deva")),
        ("en-hi", ("en", "hi", "Deva")),
        ("EN-DE", ("en", "de", "Latn")),
        ("en_de", ("en", "de", "Latn")),
        ("ger", (None, "de", "Latn")),
        ("hi-IN", (None, "hi", "Deva")),
        ("en-us", (None, "en", "Latn")),
        ("pt-br", (None, "pt", "Latn")),
        ("en-pt-br", ("en", "pt", "Latn")),
        ("fr-CA", (None, "fr", "Latn")),
        ("en-ca", ("en", "ca", "Latn")),
        ("es-419", (None, "es", "Latn")),
        ("de-CH-1996", (None, "de", "Latn")),
        ("en_US-de_DE", ("en", "de", "Latn")),
        ("de-de-en-us", ("de", "en", "Latn")),
        ("en-zh-Hant-TW", ("en", "zh", "Hant")),
        ("eng_Latn-ory_Orya", ("en", "or", "Orya")),
        ("npi_Deva", (None, "ne", "Deva")),
        ("hi-Latn", (None, "hi", "Latn")),
        ("liv-en", ("liv", "en", "Latn")),
        ("zh-CHS", (None, "zh", "Hans")),
        ("zh-CHT", (None, "zh", "Hant")),
        ("en-us-zh-cht", ("en", "zh", "Hant")),
        ("zh_CHS-en", ("zh", "en", "Latn")),
        ("de-DE-x-formal", (None, "de", "Latn")),
        ("en-x-de", (None, "en", "Latn")),
        ("en-US-de-x-mtfrom-en", ("en", "de", "Latn")),
        ("hi-IN-u-nu-latn", (None, "hi", "Deva")),
        ("be-tarask", (None, "be", "Cyrl")),
        ("ca-ES-valencia-en", ("ca", "en", "Latn")),
        ("EN-SAT", ("en", "sat", None)),
        ("sat_Olck", (None, "sat", "Olck")),
    ],
)
def test_language_codes_are_parsed(lang, expected):
    assert resolve_languages(lang) == expected


@pytest.mark.parametrize(
    "lang",
    [
        "xx",
        "hindi",
        "en-",
        "-hi",
        "en-xx",
        "en-hi-de-fr-ru",
        "en hi",
        "qqq",
        "en-hindi",
        "pt-BRA",
        "x-klingon",
        "de-x",
        "हि",
    ],
)
def test_an_invalid_code_is_named(lang):
    with pytest.raises(OptionError, match=f"{lang}.*en-hi"):
        resolve_languages(lang)


@pytest.mark.parametrize("lang", [["en", "hi"], ("en", "hi"), {"target": "hi"}, b"en-hi", 1])
def test_a_value_that_is_not_a_string_gets_the_expected_form(lang):
    with pytest.raises(OptionError, match="lang='en-hi'"):
        mtgauge.score(["a"], ["a"], lang=lang, metrics="chrf")


@pytest.mark.parametrize("lang", ["en-US-x-formal-de-DE", "eng-x-formal-hin_Deva"])
def test_an_extension_does_not_absorb_the_target(lang):
    with pytest.raises(OptionError, match="starts at -x-"):
        resolve_languages(lang)


def test_an_ambiguous_code_is_rejected():
    with pytest.raises(OptionError, match="fr-CA"):
        resolve_languages("fr-ca")


@pytest.mark.parametrize(
    ("text", "target", "script"),
    [
        ("मी घरी जातो", None, "Deva"),
        ("আমি বাড়ি যাই", None, "Beng"),
        ("Guten Morgen", None, "Latn"),
        ("یہ کتاب ہے", None, "Arab"),
        ("હું ઘરે જાઉં છું", "gu", "Gujr"),
        ("ᱥᱟᱱᱛᱟᱲᱤ", "sat", "Olck"),
        ("我买了一部 iPhone 手机", "zh", "Hani"),
        ("東京都議会議員選挙の結果", "ja", "Jpan"),
        ("ฉันกลับบ้าน", "th", "Thai"),
        ("12 + ३", None, None),
    ],
)
def test_the_language_is_inferred_only_from_a_unique_script(text, target, script):
    assert resolve_languages(None, text) == (None, target, script)


def test_the_text_decides_the_script_of_a_language_that_has_several():
    assert resolve_languages("pa", "ਪੰਜਾਬੀ")[2] == "Guru"
    assert resolve_languages("pa", "پنجابی")[2] == "Arab"


@pytest.mark.parametrize("lang", ["zh", "zho_Hans", "yue", "ja", "th", "km", "lo", "my"])
def test_scripts_without_spaces(lang):
    assert resolve_languages(lang, "OK")[2] in UNSPACED_SCRIPTS
