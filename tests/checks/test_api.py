import pytest
from hypothesis import given
from hypothesis import strategies as st

import mtgauge


def test_a_file_gives_keys_and_its_own_lines(examples):
    findings = mtgauge.check(examples / "app" / "es.po", glossary={"folder": "carpeta"})
    assert [(finding.line, finding.kind) for finding in findings] == [
        (10, "placeholder"), (10, "placeholder"), (23, "tag"), (26, "number"), (32, "url"), (35, "term"),
        (38, "untranslated"), (41, "language"), (45, "length"), (57, "inconsistent"), (60, "untranslated"),
    ]  # fmt: skip
    assert (findings[0].system, findings[0].key, findings[0].segment) == ("es.po", "Hello, %(name)s!", 1)


@given(st.text(" \t\u200b\u00ade\u0301\ufb01😀", max_size=6))
def test_offsets_index_the_original_text(check_pair, prefix):
    source, hypothesis = f"{prefix} 25 files for %s", f"{prefix}  ३६ दस्तावेज़"
    assert check_pair("number", source, hypothesis, "hi") == [("major", "३६")]
    assert check_pair("placeholder", source, hypothesis, "hi") == [("critical", "%s")]
    assert check_pair("term", source, hypothesis, "hi", glossary={"file": "फ़ाइल"}) == [("major", "files")]


@pytest.mark.parametrize(
    ("hypotheses", "expected_lines"),
    [(["Öffnen", "Offen", "Öffnen"], [2]), (["Öffnen", "Offen"], [1, 2]), (["Öffnen", "O\u0308ffnen "], [])],
)
def test_each_translation_but_the_commonest_is_inconsistent(hypotheses, expected_lines):
    findings = mtgauge.check({"a": hypotheses}, ["Open"] * len(hypotheses), lang="de")
    assert [finding.line for finding in findings if finding.kind == "inconsistent"] == expected_lines


def test_without_lang_most_of_the_text_determines_it(examples):
    sources, texts = (
        (examples / "en-de" / f"{name}.txt").read_text("utf-8").splitlines()
        for name in ("source", "reference")
    )
    texts[2] = "Le train est en retard à cause de la pluie."
    assert [finding.line for finding in mtgauge.check(texts, sources) if finding.kind == "language"] == [3]


def test_a_reference_does_not_hide_a_copy():
    findings = mtgauge.check(
        ["The file was saved."], ["The file was saved."], references=["Gespeichert."], lang="de"
    )
    assert [finding.kind for finding in findings] == ["untranslated"]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([["Hallo"]], {}, "no source text"),
        (["Hallo", "Hello"], {}, r"For one text, write \[text\]"),
        ([["Hallo"], ["Hello"]], {"glossary": {"file": None}}, "mapping of strings"),
    ],
)
def test_bad_arguments_name_the_remedy(arguments, options, message):
    with pytest.raises(mtgauge.InputError, match=message):
        mtgauge.check(*arguments, **options)
