import gettext
import io

import pytest
from babel.messages import Catalog, mofile, pofile
from hypothesis import given
from hypothesis import strategies as st

from mtgauge import InputError
from mtgauge.data.units import LengthLimit
from mtgauge.io.inputs import open_inputs

CATALOG = r"""# Translator's comment
#, fuzzy
msgid ""
msgstr ""
"Language: pt_BR\n"
"Content-Type: text/plain; charset=UTF-8\n"

#: menu.c:1
#, c-format, max-length:12
msgctxt "menu"
msgid "Open %s"
msgstr "Abrir %s"

#, fuzzy
#~ msgid "Old"
#~ msgstr "Velho"

msgid "Open %s"
msgstr ""
"Ação \"a\"\n" "\303\251\t\\n"

#, fuzzy
#| msgid "Shut"
msgid "Close"
msgstr "Fechar"
msgid "Quit"
msgstr ""
"""
TEXTS = [
    ("menu|Open %s", "Abrir %s"),
    ("Open %s", 'Ação "a"\né\t\\n'),
    ("Close", "Fechar"),
    ("Quit", ""),
]


def format_plural(header, *forms):
    lines = "".join(f'msgstr[{index}] "{text}"\n' for index, text in enumerate(forms))
    return f'msgid ""\nmsgstr "{header}\\n"\n\nmsgid "One file"\nmsgid_plural "%d files"\n{lines}'


def test_units_have_keys_lines_flags_and_limits(read_files):
    test_set = read_files(("a.po", CATALOG))
    assert list(zip(test_set.keys, test_set.systems["a.po"], strict=True)) == TEXTS
    assert (test_set.lang, test_set.sources) == ("pt-BR", ["Open %s", "Open %s", "Close", "Quit"])
    assert [(unit.line, unit.flags, unit.length_limit) for unit in test_set.units["a.po"]] == [
        (12, {"c-format", "max-length:12"}, LengthLimit(12)),
        (19, set(), None),
        (25, {"fuzzy"}, None),
        (27, set(), None),
    ]
    layout, fuzzy = test_set.notices
    assert layout.details["skipped_rows"] == [{"reason": "obsolete", "count": 1, "lines": [15]}]
    assert (fuzzy.details["keys"], test_set.key_mismatches) == (["Close"], ())


@pytest.mark.parametrize(
    "content",
    [
        CATALOG.encode("utf-8-sig"),
        CATALOG.encode("utf-16"),
        *(CATALOG.replace("\n", line_end) for line_end in ("\r\n", "\r", "\r\r\n", " \n\n  ")),
        CATALOG.replace("UTF-8", "CHARSET").rstrip(),
        CATALOG.replace("UTF-8", "ISO-8859-1").replace(r"\303\251", r"\xe9").encode("latin-1"),
    ],
    ids=["bom", "utf-16", "crlf", "cr", "crcrlf", "indented", "template-charset", "latin-1"],
)
def test_a_file_as_editors_save_it(read_texts, content):
    assert read_texts("a.PO", content) == TEXTS


def test_a_multibyte_charset_whose_second_byte_is_a_backslash(read_texts):
    content = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=Shift_JIS\\n"\nmsgid "Table"\nmsgstr "表"'
    assert read_texts("a.po", content.encode("shift_jis")) == [("Table", "表")]


def test_the_encoding_option_overrides_a_wrong_charset(read_texts):
    content = CATALOG.replace("UTF-8", "ISO-8859-1")
    with pytest.raises(InputError, match="declares the charset ISO-8859-1, but is UTF-8"):
        read_texts("a.po", content)
    assert read_texts("a.po", content, encoding="a.po=utf-8") == TEXTS


@given(
    st.dictionaries(
        st.tuples(st.none() | st.sampled_from(["a", "b|c"]), st.text('ab "\\\n\t#é|', min_size=1)),
        st.text('ab "\\\n\t\r#é😀\u2028', min_size=1, max_size=120),
        min_size=1,
        max_size=5,
    )
)
def test_texts_equal_those_that_gettext_returns(tmp_path_factory, messages):
    catalog = Catalog("de", fuzzy=False)
    for (context, msgid), text in messages.items():
        catalog.add(msgid, text, context=context)
    with (path := tmp_path_factory.getbasetemp() / "generated.po").open("wb") as file:
        pofile.write_po(file, catalog, width=20)
    mofile.write_mo(compiled := io.BytesIO(), catalog)
    oracle = gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
    expected = [
        oracle.pgettext(context, msgid) if context else oracle.gettext(msgid) for context, msgid in messages
    ]
    test_set = open_inputs([str(path)]).read_all()
    assert (test_set.sources, test_set.systems[path.name]) == ([msgid for _, msgid in messages], expected)


@pytest.mark.parametrize(
    ("language", "singular_form", "single_count_forms"),
    [("ja", None, []), ("de", 0, [0]), ("fr", 0, [0]), ("ru", 0, []), ("pl", 0, [0]), ("ar", 1, [0, 1, 2])],
)
@pytest.mark.parametrize("has_header", [True, False])
def test_each_plural_form_has_its_source(read_files, language, singular_form, single_count_forms, has_header):
    catalog = Catalog(language)
    header = f"Plural-Forms: {catalog.plural_forms}" if has_header else f"Language: {language}"
    texts = [f"form {index}" for index in range(catalog.num_plurals)]
    test_set = read_files(
        ("a.po", format_plural(header, *texts)), source=("a.pot", format_plural("", "", ""))
    )
    assert (test_set.systems["a.po"], test_set.key_mismatches) == (texts, ())
    assert test_set.sources == [
        "One file" if index == singular_form else "%d files" for index in range(len(texts))
    ]
    forms = [unit.plural_form for unit in test_set.units["a.po"]]
    assert [int(form.name) for form in forms if form.is_single_count] == single_count_forms
    assert {form.sources for form in forms} == {("One file", "%d files")}


def test_a_form_that_the_header_needs_is_missing_and_one_that_it_does_not_is_ignored(read_files):
    test_set = read_files(("a.po", format_plural(f"Plural-Forms: {Catalog('ru').plural_forms}", "a", "b")))
    assert test_set.systems["a.po"] == ["a", "b", ""]
    assert [mismatch.message for mismatch in test_set.key_mismatches] == [
        "the plural form 2 of the key 'One file' is missing"
    ]
    test_set = read_files(("a.po", format_plural("Plural-Forms: nplurals=1; plural=0;", "a", "")))
    assert (test_set.systems["a.po"], test_set.key_mismatches) == (["a"], ())


def test_a_fuzzy_or_empty_translation_is_no_reference(read_files):
    test_set = read_files(("a.po", CATALOG), references=[("r.po", CATALOG)])
    assert test_set.keys == ["menu|Open %s", "Open %s"]
    [notice] = (notice for notice in test_set.notices if notice.kind == "unreferenced")
    assert notice.details["keys"] == ["Close", "Quit"]


def test_identifiers_as_msgid_take_their_sources_from_the_source_language(read_files):
    german, english = (f'msgid "menu.open"\nmsgstr "{text}"' for text in ("Öffnen", "Open"))
    test_set = read_files(("de.po", german), source=("en.po", english))
    assert (test_set.sources, test_set.lang) == (["Open"], "en-de")
    assert read_files(("mt.po", german), source=("de.po", german), lang="de").sources == ["menu.open"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('msgid "a"\nmsgstr "b', "line 2: invalid PO syntax"),
        ('msgid "a"\nmsgstr "b"c"', "line 2: invalid PO syntax"),
        ('msgid "a"\nmsgstr b', "line 2: invalid PO syntax"),
        ('msgid "a"\nmsgstr "b"\n<<<<<<< HEAD', "line 3: invalid PO syntax"),
        ('msgid "a"\n\nmsgid "b"\nmsgstr "c"', "line 3: expected msgid_plural or msgstr, not msgid"),
        ('msgid "a"\nmsgstr "b"\nmsgstr "c"', "line 3: expected msgctxt or msgid, not msgstr"),
        ('msgid "a"\nmsgid_plural "b"\nmsgstr[1] "c"', r"line 3: expected msgstr\[0\]"),
        ('msgid "a"\nmsgstr "b"\nmsgid "c"', "line 3: the file ends before"),
        ('msgid "a"\nmsgstr "C:\\Users"', r"line 2: msgstr has the invalid escape \\U"),
        (format_plural("Plural-Forms: nplurals=2; plural=n/0;", "a"), "line 1: the Plural-Forms header"),
        (format_plural("Plural-Forms: nplurals=2; plural=exit();", "a"), "line 1: the Plural-Forms header"),
        (CATALOG.replace("UTF-8", "base64"), "declares the unknown charset base64"),
        (CATALOG.encode("cp1252"), "line 20: this is not valid UTF-8"),
        ("# Nothing yet\n", "holds no translatable text"),
    ],
    ids=range(14),
)
def test_a_malformed_file_is_refused(read_texts, content, message):
    with pytest.raises(InputError, match=rf"^a\.po,? {message}"):
        read_texts("a.po", content)
