import polars as pl
import pytest

SOURCE = "The train is late because of the rain."
HINDI = "बारिश के कारण ट्रेन देर से चल रही है।"
GERMAN = "Der Zug hat wegen des Regens Verspätung."


@pytest.mark.parametrize(
    ("hypothesis", "source", "lang", "expected"),
    [
        (GERMAN, SOURCE, "en-hi", ["language"]),
        (GERMAN, SOURCE, "en-fr", ["language"]),
        ("पावसामुळे रेल्वे उशिरा धावत आहे आणि प्रवासी वाट पाहत आहेत.", SOURCE, "en-hi", ["language"]),
        (SOURCE, SOURCE, "en-de", ["untranslated"]),
        ("Cancel", "Cancel", "en-hi", ["untranslated"]),
        (HINDI, SOURCE, "en-hi", []),
        (GERMAN, SOURCE, "en-de", []),
        (GERMAN, SOURCE, None, []),
        ("iPhone 15 Pro Max", "iPhone 15 Pro Max", "en-hi", []),
        ("https://example.org/help", "https://example.org/help", "en-zh", []),
        ("Google Chrome खोलें", "Open Google Chrome", "en-hi", []),
        ("東京都", "Tokyo", "en-ja", []),
    ],
)
def test_without_a_reference_the_stated_language_decides(list_findings, hypothesis, source, lang, expected):
    assert [kind for kind, _ in list_findings(hypothesis, source=source, lang=lang)] == expected


def test_with_a_reference_its_script_decides(list_findings):
    assert list_findings(GERMAN, HINDI) == [("language", GERMAN)]
    assert list_findings("Google", "Google", "Google", "en-hi") == []
    assert list_findings(HINDI, "ट्रेन लेट है।", SOURCE, "hi-en") == []


def test_human_translations_are_rarely_taken_for_another_language(list_findings, data):
    table = pl.read_parquet(data / "parallel" / "ntrex128.parquet").drop("doc", "zh_TW").tail(40)
    findings = [
        finding
        for language in table.columns
        for source, text in zip(table["en"], table[language], strict=True)
        for finding in list_findings(text or "", source=source, lang=language)
        if finding[0] in ("language", "untranslated")
    ]
    assert len(findings) <= 0.005 * table.height * table.width


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("Status", "en-de", ["minor"]),
        ("file not found", "en-de", ["major"]),
        ("PLEASE DO NOT TURN OFF THE COMPUTER", "en-de", ["critical"]),
        (SOURCE, None, ["major"]),
        ("Dammann E, Groth M, Schild R et al.", "en-de", ["minor"]),
        ("%s (%d) GB", "en-de", []),
        (SOURCE, "en-GB", []),
    ],
)
def test_a_copy_is_minor_if_it_may_be_a_name_or_a_shared_word(check_pair, text, lang, expected):
    assert [severity for severity, _ in check_pair("untranslated", text, text, lang)] == expected


@pytest.mark.parametrize(
    ("text", "lang", "is_wrong"),
    [
        ("这个设置无法保存", "ja", True),
        ("設定を保存できません", "ja", False),
        ("二要素認証設定", "ja", False),
        ("設定を保存できません", "zh", True),
        ("Le texte est trop court.", "es", True),
        ("baarish ke kaaran train der se chal rahi hai", "hi_Latn", False),
    ],
)
def test_languages_that_share_a_script_are_distinguished(check_pair, text, lang, is_wrong):
    assert bool(check_pair("language", SOURCE, text, lang)) == is_wrong
