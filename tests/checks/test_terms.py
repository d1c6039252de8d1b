import pytest

GERMAN = {
    "file": "Datei",
    "account": ["Konto", "Zugang"],
    "user account": "Benutzerkonto",
    "settings": "Optionen",
}


@pytest.mark.parametrize(
    ("source", "hypothesis", "expected"),
    [
        ("Open the Files", "Die Akten öffnen", [("major", "Files")]),
        ("File name", "Dateiname", []),
        ("Your accounts", "Ihre Konten", []),
        ("Your account", "Ihr Zugang", []),
        ("Your user account", "Ihr Konto", [("major", "user account")]),
        ("Accounting", "Buchhaltung", [("minor", "Accounting")]),
        ("Set the profile", "Profil festlegen", []),
        ("Open {file}", "{file} öffnen", []),
        ("Open the file", "{Datei} öffnen", [("major", "file")]),
    ],
)
def test_the_longest_source_term_requires_one_of_its_translations(check_pair, source, hypothesis, expected):
    assert check_pair("term", source, hypothesis, glossary=GERMAN) == expected


@pytest.mark.parametrize(
    ("lang", "term", "inflected", "other"),
    [
        ("es", "lista de lectura", "tus listas de lectura", "tus listas de espera"),
        ("fr", "cheval", "des chevaux", "des chevrons"),
        ("ru", "ссылка", "нет ссылок", "нет адресов"),
        ("pl", "plik", "w plikach", "w dokumentach"),
        ("fi", "tiedosto", "tiedostoissa", "asiakirjoissa"),
        ("hi", "किताब", "किताबों में", "पुस्तकों में"),
        ("ta", "கோப்பு", "கோப்புகளை", "ஆவணங்களை"),
        ("ar", "ملف", "في الملفات", "في المستندات"),
        ("ko", "파일", "파일을 열기", "문서를 열기"),
        ("zh", "文件", "打开文件", "打开文档附件"),
    ],
)
def test_inflected_forms_are_accepted(check_pair, lang, term, inflected, other):
    assert check_pair("term", "the items", inflected, lang, glossary={"item": term}) == []
    assert check_pair("term", "the items", other, lang, glossary={"item": term}) == [("major", "items")]
