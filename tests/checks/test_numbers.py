import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from mtgauge.checks import apply_rules
from mtgauge.data.findings import Translation


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("Give 2.5 ml.", "Give 5.2 ml.", "5.2"),
        ("It weighs 3.5 kilograms.", "It weighs 35 kilograms.", "35"),
        ("Add 0.5 grams.", "Add 5 grams.", "5"),
        ("It will be -4 degrees.", "It will be 4 degrees.", "4"),
        ("It will be 4 degrees.", "It will be −4 degrees.", "−4"),
        ("इस पर 1,00,000 रुपये खर्च हुए।", "इस पर 10,00,000 रुपये खर्च हुए।", "10,00,000"),
        ("वह २० दिन रुका।", "वह ३० दिन रुका।", "30"),
        ("Die Stadt hat 3,7 Mio. Einwohner.", "Die Stadt hat 3,7 Mrd. Einwohner.", "3,7 Mrd."),
        ("आबादी 3.7 मिलियन है।", "आबादी 3.7 करोड़ है।", "3.7 करोड़"),
        ("We open at 7:30.", "We open at 7:45.", "7:45"),
        ("It was built in 1976.", "It was built in 2076.", "2076"),
        ("共有150万人。", "共有15万人。", "15万"),
    ],
)
def test_a_changed_value_is_found(list_findings, reference, hypothesis, expected):
    assert list_findings(hypothesis, reference) == [("number", expected)]


@pytest.mark.parametrize(
    ("lang", "source", "hypothesis"),
    [
        ("en-hi", "It cost 100,000 rupees.", "इस पर 1,00,000 रुपये खर्च हुए।"),
        ("en-hi", "It cost 1.5 million rupees.", "इस पर 15 लाख रुपये खर्च हुए।"),
        ("en-hi", "It cost 120,000 rupees.", "इस पर 1 लाख 20 हज़ार रुपये खर्च हुए।"),
        ("en-hi", "The bus comes in 15 minutes.", "बस १५मिनट में आएगी।"),
        ("en-zh", "About 1.5 billion people came on March 3.", "3月3日约有15亿人到场。"),
        ("zh-en", "送电600至850亿千瓦时。", "It sends 60 to 85 billion kilowatt-hours."),
        ("en-de", "It costs $1,250.50 at 7 pm.", "Um 19 Uhr kostet es 1.250,50 Dollar."),
        ("en-de", "They spent 2 billion in the 1960s.", "In den 60ern gaben sie 2 Milliarden aus."),
        ("en-de", "It is 4 degrees below zero.", "Es sind -4 Grad."),
        ("en-de", "He has two dogs and 10 cats.", "Er hat 2 Hunde und zehn Katzen."),
        ("en-de", "We met on March 4, 2020.", "Wir trafen uns am 4.3.2020."),
        ("en-de", "The hut is 12 miles away.", "Die Hütte ist 19 Kilometer entfernt."),
        ("en-de", "The oven is at 350 °F.", "Der Ofen hat 180 °C."),
        ("en-de", "The repair costs $40.", "Die Reparatur kostet 37 Euro."),
        ("en-es", "It costs 2 billion.", "Cuesta 2 mil millones."),
        ("en-fr", "We open at 7:30 for 12,000 guests.", "Nous ouvrons à 7h30 pour 12 000 invités."),
        ("en-ru", "Read pages 10-12.", "Прочитайте страницы с 10 по 12."),
    ],
)
def test_an_equal_value_in_another_notation_is_no_finding(list_findings, lang, source, hypothesis):
    assert list_findings(hypothesis, source=source, lang=lang) == []


@pytest.mark.parametrize(
    ("lang", "source", "hypothesis", "expected"),
    [
        ("en-de", "The repair costs $40.", "Die Reparatur kostet 40 Euro.", "40 Euro"),
        ("en-de", "Give the child 5 mg.", "Geben Sie dem Kind 5 g.", "5 g"),
        ("en-de", "The hut is 12 miles away.", "Die Hütte ist 12 Kilometer entfernt.", "12 Kilometer"),
        ("en-hi", "The ticket costs 40 dollars.", "टिकट की कीमत ₹40 है।", "₹40"),
        ("en-ru", "Wait for 5 minutes.", "Подождите 5 часов.", "5 часов"),
        ("en-zh", "The wall is 3 feet high.", "墙高3米。", "3米"),
    ],
)
def test_a_changed_unit_is_found(list_findings, lang, source, hypothesis, expected):
    assert list_findings(hypothesis, source=source, lang=lang) == [("unit", expected)]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("Mix 2 cups of rice with 5 cups of water.", "Mix 5 cups of rice with 2 cups of water.", ["5"]),
        ("The price rose from 10 to 25 percent.", "The price went up from 25 to 10 percent.", ["25"]),
        ("3 लोग मारे गए और 12 घायल हुए।", "12 लोग मारे गए और 3 घायल हुए।", ["12"]),
        ("Mix 2 cups of rice with 5 cups of water.", "Mix 5 cups of water with 2 cups of rice.", []),
        ("The price rose from 10 to 25 percent.", "The price rose to 25 percent from 10.", []),
        ("Gates 4 and 7 are closed.", "Gates 7 and 4 are closed.", []),
    ],
)
def test_exchanged_numbers_are_told_from_reordered_phrases(list_findings, reference, hypothesis, expected):
    assert list_findings(hypothesis, reference) == [("number", text) for text in expected]


def test_a_number_that_only_the_reference_changes_is_no_finding(list_findings):
    assert list_findings("Es sind 12 Tage.", "Es sind 21 Tage.", "It is 12 days.") == []


def test_a_conversion_is_reported_with_its_span():
    translation = Translation("It is 19 km away.", reference="It is 12 miles away.")
    assert apply_rules(translation).equivalent_numbers == {"reference": [((6, 14), "19 km")]}
    regrouped = Translation("It costs 100000.", reference="It costs 100,000.")
    assert apply_rules(regrouped).equivalent_numbers == {"reference": [((9, 16), "100000")]}
    both_units = Translation("It is 12 miles (19 km) away.", reference="It is 12 miles away.")
    assert apply_rules(both_units).equivalent_numbers == {}


@given(st.integers(1, 10**11), st.sampled_from(["de", "fr", "hi", "ru", "es", "ta", "it", "pl"]))
def test_numbers_as_cldr_formats_them_match_by_value(list_findings, hundredths, language):
    source = f"# {format_decimal(hundredths / 100, locale='en')} #"

    def check_value(value):
        return list_findings(
            f"# {format_decimal(value, locale=language)} #", source=source, lang=f"en-{language}"
        )

    assert check_value(hundredths / 100) == []
    assert [kind for kind, _ in check_value((hundredths + 10_001) / 100)] == ["number"]


@given(st.text("0123456789.,:-' %$万kmh", min_size=1, max_size=30), st.text(max_size=10))
def test_a_copy_of_the_reference_has_no_finding(list_findings, digits, other):
    assert list_findings(digits + other, digits + other) == []


@pytest.mark.parametrize(
    ("source", "hypothesis", "expected"),
    [
        ("Use 8 characters", "Nimm Zeichen", [("major", "8")]),
        ("Use 8 characters", "Nimm acht Zeichen", []),
        ("Enable 2FA", "Zweifaktor aktivieren", [("minor", "2")]),
        ("Use characters", "Nimm 8 Zeichen", [("minor", "8")]),
        ("Page 5 of 5", "Seite 5 von 7", [("major", "7")]),
        ("Needs v1.2.3", "Braucht v1.3.2", [("major", "1.3.2")]),
        ("Needs Python 3.10", "Braucht Python 3.1", [("minor", "3.1")]),
        ("1 to 4 inches of rain", "2,5 bis 10 Zentimeter Regen", []),
        ("<h1>%1$s</h1> &#160;", "<h2>%2$s</h2>", []),
    ],
)
def test_check_also_reports_a_number_that_is_only_missing_or_added(check_pair, source, hypothesis, expected):
    assert check_pair("number", source, hypothesis) == expected
