import pytest

PLURAL = "{n, plural, one {# file in {dir}} other {# files in {dir}}}"
SELECT = "{g, select, male {He left} other {They left}}"


@pytest.mark.parametrize(
    ("source", "hypothesis", "expected"),
    [
        (PLURAL, "{n, plural, one {Eine Datei in {dir}} other {# Dateien in { dir }}}", []),
        (PLURAL, "{n, plural, one {Datei} other {{n} Dateien}} in {dir}", []),
        (PLURAL, "Dateien in {dir}: {n}", []),
        ("{n} files", "{n, plural, =1 {Datei} other {# Dateien}}", []),
        (PLURAL, "{n, plural, one {# in {dir}} other {Dateien in {dir}}}", ["Dateien in {dir}"]),
        (PLURAL, "{n, plural, one {Eine Datei} other {# Dateien in {dir}}}", ["Eine Datei"]),
        (PLURAL, "{n, plural, one {# Datei} other {# Dateien}}", ["{dir}"]),
        (PLURAL, "{n, plural, eins {# in {dir}} other {# in {dir}}}", ["eins"]),
        (PLURAL, "{n, plural, one {# in {dir}}}", ["{n, plural,"]),
        (PLURAL, "{n, plural, one {# in {dir}} other {# in {dir}}", ["{n, plural,"]),
        (PLURAL, "{n, Mehrzahl, one {# in {dir}} other {# in {dir}}}", ["{n, plural,"]),
        (PLURAL, "{m, plural, one {# in {dir}} other {# in {dir}}}", ["{n, plural,", "{m, plural,"]),
        (SELECT, "{g, select, male {Er ging} other {Sie gingen}}", []),
        (SELECT, "{g, select, männlich {Er ging} other {Sie gingen}}", ["männlich"]),
        (SELECT, "Jemand ging", ["{g, select,"]),
    ],
)
def test_branches_keep_their_syntax_and_arguments(check_pair, source, hypothesis, expected):
    assert check_pair("placeholder", source, hypothesis) == [("critical", text) for text in expected]


@pytest.mark.parametrize(("lang", "expected_count"), [("ru", 2), ("fr", 0), ("ja", 0)])
def test_each_plural_category_of_the_target_language_needs_a_branch(check_pair, lang, expected_count):
    findings = check_pair("placeholder", PLURAL, "{n, plural, one {# {dir}} other {# {dir}}}", lang)
    assert findings == [("minor", "{n, plural,")] * expected_count


def test_deep_nesting_is_a_syntax_error(check_pair):
    assert check_pair("placeholder", PLURAL, "{n,plural,other{" * 5000) == [("critical", "{n,plural,")]
