import pytest

from mtgauge.io.keyed.locales import parse_path_language

LANGUAGES = {
    "values-de/strings.xml": "de",
    "values-mcc310-pt-rBR-land/strings.xml": "pt-BR",
    "values-b+sr+Latn/strings.xml": "sr-Latn",
    "values-mt/strings.xml": "mt",
    "fr-CA.lproj/Localizable.strings": "fr-CA",
    "sr@latin/LC_MESSAGES/app.po": "sr-Latn",
    "locales/zh_TW/common.json": "zh-TW",
    "po/de.po.gz": "de",
    "messages_pt_BR.properties": "pt-BR",
    "my_app_fil.arb": "fil",
    "es-ar.json": "es-AR",
    "de-at.json": "de-AT",
    "de-de.json": "de-DE",
    "es-419.json": "es-419",
    "film.en-de.srt": "de",
    "ui_de.json": "de",
    "mt.de.json": "de",
}


@pytest.mark.parametrize(("path", "expected"), LANGUAGES.items())
def test_a_path_states_its_language(path, expected):
    assert parse_path_language(f"/project/{path}") == expected


@pytest.mark.parametrize(
    "path",
    [
        "mt.po",
        "ref.json",
        "src/new.json",
        "po/app.po",
        "values/strings_de.xml",
        "values-night/a.xml",
        "values-car/a.xml",
        "values-v21/a.xml",
        "Base.lproj/a.strings",
        "mt/output_mt.srt",
    ],
)
def test_an_ordinary_name_is_not_a_language(path):
    assert parse_path_language(f"/project/{path}") is None
