import pytest


@pytest.mark.parametrize(
    ("source", "hypothesis", "expected"),
    [
        ("See https://example.org/a.", "(Siehe https://Example.org/a/)", []),
        ("See https://example.org/a", "https://example.org/aを参照", []),
        ("See https://example.org/a", "Siehe https://example.org/A", [("major", "https://example.org/A")]),
        ("See www.example.org", "Siehe dort", [("major", "www.example.org")]),
        ("Your example.org account", "Ihr example.org-Konto", []),
        ("Write to help@shop.test.", "An hilfe@shop.test.", [("major", "hilfe@shop.test")]),
        ("name@example.com", "name@beispiel.de", [("minor", "name@beispiel.de")]),
        ("https://example.org/en/a", "https://example.org/de/b", [("minor", "https://example.org/de/b")]),
        ("See the help", "Siehe https://example.org", [("minor", "https://example.org")]),
        ('<a href="#help">Help</a>', '<a HREF = "#help">Hilfe</a>', []),
        ('<a href="#help">Help</a>', '<a href="#hilfe">Hilfe</a>', [("major", "#hilfe")]),
    ],
)
def test_addresses_are_preserved(check_pair, source, hypothesis, expected):
    assert check_pair("url", source, hypothesis) == expected
