import json

import pytest

from mtgauge import InputError
from mtgauge.data.units import LengthLimit

STRINGS = {
    "menu": {"open": 'Say "{"', "size": 3, "tips": ["a\\", {"b": "😀"}], "none": None},
    "source": "Quelle",
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nested_keys_are_paths(read_texts, indent, encoding):
    assert read_texts("a.json", json.dumps(STRINGS, indent=indent).encode(encoding)) == [
        ("menu.open", 'Say "{"'),
        ("menu.tips[0]", "a\\"),
        ("menu.tips[1].b", "😀"),
        ("source", "Quelle"),
    ]


def test_each_string_has_its_line(read_files):
    test_set = read_files(("a.json", json.dumps(STRINGS, indent=2)))
    assert [unit.line for unit in test_set.units["a.json"]] == [3, 6, 8, 13]


@pytest.mark.parametrize(
    "content",
    [
        '{"ref": "r", "mt": "a"}',
        '{"source": "s", "target": "a"}\n',
        '{"ref": "r", "mt": "a", "b": "", "c": "", "d": ""}\n\n{"ref": "q", "mt": "b"}',
        '[\n{"ref": "r", "mt": "a"}]',
    ],
)
def test_a_table_is_not_taken_for_strings(read_files, content):
    test_set = read_files(("a.json", content))
    assert (test_set.keys, test_set.systems["a.json"][0]) == (None, "a")


def test_arb_metadata_gives_the_language_and_limits(read_files):
    metadata = {"description": "Max length: 9", "placeholders": {"n": {"type": "int"}}}
    source = {"@@locale": "en", "a": "{n, plural, other{#}}", "@a": metadata}
    test_set = read_files(("a.arb", '{"@@locale": "pt_BR", "a": "b"}'), source=("s.arb", json.dumps(source)))
    assert (test_set.lang, test_set.sources, test_set.notices) == ("en-pt-BR", [source["a"]], ())
    assert test_set.units["a.arb"][0].length_limit == LengthLimit(9)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ({"a": {"message": "Yes", "description": "A button"}}, {"a": {"message": "Ja"}}),
        ({"a": {"defaultMessage": "Yes"}}, {"a": "Ja"}),
        ({"en": {"a": {"b": "Yes"}}}, {"de": {"a.b": "Ja"}}),
        ({"a": {"message": "Yes"}, "b": ""}, {"a": {"message": "Ja"}}),
    ],
    ids=["chrome", "formatjs", "rails", "nested"],
)
def test_common_dialects(read_files, source, target):
    test_set = read_files(("a.json", json.dumps(target)), source=("s.json", json.dumps(source)))
    assert (test_set.sources, test_set.systems, test_set.key_mismatches) == (["Yes"], {"a.json": ["Ja"]}, ())


@pytest.mark.parametrize(
    ("language", "expected_sources"),
    [
        ("ru", {"file_one": "A file", "file_few": "Files", "file_many": "Files"}),
        ("ja", {"file_other": "Files"}),
    ],
)
def test_plural_suffixes_are_forms_of_one_unit(read_files, language, expected_sources):
    others = {"topic_other": "Other", "step_one": "First", "step_two": "Second", "step_other": "Other"}
    source = {"file_one": "A file", "file_other": "Files"} | others
    target = dict.fromkeys(expected_sources | others, "x")
    test_set = read_files((f"{language}.json", json.dumps(target)), source=("en.json", json.dumps(source)))
    assert dict(zip(test_set.keys, test_set.sources, strict=True)) == expected_sources | others
    assert test_set.key_mismatches == ()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"a": "b",\n}', "line 2: invalid JSON"),
        ('// Menu\n{"a": "b"}', "line 1: invalid JSON"),
        ('{"a": "b', "line 1: invalid JSON"),
        ('{\n"a": "\\ud83d"}', "line 2: an escape is half of a surrogate pair"),
    ],
)
def test_a_malformed_file_is_refused(read_texts, content, message):
    with pytest.raises(InputError, match=message):
        read_texts("a.json", content)
