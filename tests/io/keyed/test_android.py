import pytest

from mtgauge import InputError
from mtgauge.data.units import LengthLimit


def format_resources(content):
    namespace = 'xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2"'
    return f'<?xml version="1.0" encoding="utf-8"?>\n<resources {namespace}>\n{content}\n</resources>'


def format_plurals(**forms):
    items = "".join(f'<item quantity="{name}">{text}</item>' for name, text in forms.items())
    return format_resources(f'<plurals name="files">{items}</plurals>')


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (r"It\'s \"a\" \@b \?c \\ \u00e9\n\t\ud83d\ude00", 'It\'s "a" @b ?c \\ é\n\t😀'),
        ("\n  a \n\t b\u00a0 ", "a b\u00a0"),
        ('"  it\'s  " b', "  it's   b"),
        ("a &amp; &lt;b>c&lt;/b><!-- note --> d", "a & <b>c</b> d"),
        ('<b>a <a href="x  y">b</a></b><br/>', '<b>a <a href="x  y">b</a></b><br/>'),
        (r'<![CDATA[<a href=\"x\">it\'s</a> <a href="y">]]>', '<a href="x">it\'s</a> <a href="y">'),
        (r"&lt;a b\n\u00e9>", "<a b\né>"),
        ('In <xliff:g id="time" example="5">%1$d</xliff:g> days', "In %1$d days"),
    ],
)
def test_texts_are_as_android_shows_them(read_texts, markup, expected):
    content = format_resources(f'<string name="a">{markup}</string>')
    assert read_texts("strings.xml", content) == [("a", expected)]


def test_resources_are_matched_by_name(read_files):
    source = """<string name="app" translatable="false">Shop</string>
        <string name="alias">@string/ok</string><color name="red">#f00</color>
        <!-- A button [CHAR LIMIT=8] -->
        <string name="ok" formatted="false">OK</string> <!-- [CHAR LIMIT=3] -->
        <string name="ok" product="tablet">Fine</string>
        <string-array name="days"><item>Mon</item><item>Tue</item></string-array>"""
    target = """<string-array name="days"><item>Mo</item></string-array>
        <string name="app">Laden</string>
        <string name="ok">Gut</string><string name="ok" product="tablet">Fein</string>"""
    test_set = read_files(
        ("values-de/strings.xml", "\n" + format_resources(target)),
        source=("values/strings.xml", format_resources(source)),
    )
    assert (test_set.lang, test_set.keys) == ("de", ["ok", "ok[tablet]", "days[0]", "days[1]"])
    assert test_set.sources == ["OK", "Fine", "Mon", "Tue"]
    assert test_set.systems == {"strings.xml": ["Gut", "Fein", "Mo", ""]}
    assert [(unit.line, unit.length_limit, unit.flags) for unit in test_set.units["strings.xml"][:3]] == [
        (6, LengthLimit(8), {"no-c-format"}),
        (6, None, set()),
        (4, None, set()),
    ]
    assert [(mismatch.kind, mismatch.key) for mismatch in test_set.key_mismatches] == [("missing", "days[1]")]


@pytest.mark.parametrize(
    ("language", "forms", "expected_forms", "missing_forms"),
    [
        ("ru", "other many few one", "one few many other", ""),
        ("ru", "one other", "one few many other", "few many"),
        ("ar", "zero one two few many other", "zero one two few many other", ""),
        ("ja", "other", "other", ""),
        ("es", "one other", "one other", ""),
        ("de", "one", "one other", "other"),
        ("night", "few other", "few other", ""),
    ],
)
def test_a_category_that_the_source_lacks_has_its_other(
    read_files, language, forms, expected_forms, missing_forms
):
    test_set = read_files(
        (f"values-{language}/a.xml", format_plurals(**{form: form for form in forms.split()})),
        source=("values/a.xml", format_plurals(one="A file", other="%d files")),
    )
    units, expected_forms = test_set.units["a.xml"], expected_forms.split()
    assert [unit.plural_form.name for unit in units] == expected_forms
    assert test_set.sources == ["A file" if form == "one" else "%d files" for form in expected_forms]
    assert test_set.systems["a.xml"] == [form if form in forms else "" for form in expected_forms]
    assert [unit.plural_form.name for unit in units if unit.is_missing] == missing_forms.split()
    assert [mismatch.kind for mismatch in test_set.key_mismatches] == ["missing"] * len(missing_forms.split())


def test_a_system_without_an_optional_category_falls_back_to_other(read_files):
    test_set = read_files(
        ("a.xml", format_plurals(one="a1", other="a2")),
        references=[("r.xml", format_plurals(one="r1", many="r3", other="r2"))],
        lang="fr",
    )
    assert (test_set.systems["a.xml"], test_set.references) == (
        ["a1", "a2", "a2"],
        [("r1",), ("r3",), ("r2",)],
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_resources("<string>a</string>"), "line 3: <string> has no name"),
        (format_plurals(several="a"), "line 3: the quantity 'several' is invalid"),
        (format_resources(r'<string name="a">C:\users</string>'), "line 3: .u needs four"),
        (format_resources('<string name="a"><b>a</string>'), "not well-formed XML: .* line 3"),
        ("<manifest/>", "starts with <manifest>"),
    ],
    ids=range(5),
)
def test_a_malformed_file_is_refused(read_texts, content, message):
    with pytest.raises(InputError, match=message):
        read_texts("a.xml", content)
