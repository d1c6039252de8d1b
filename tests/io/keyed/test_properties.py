import pytest

from mtgauge import InputError

CONTENT = "# max-length: 9\n! note\na = Größe\\n\\u00e9\n\nb\\ c:one \\\n   two\\\\\nd {0}=x \ne\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
def test_texts_are_those_of_a_java_resource_bundle(read_files, encoding):
    test_set = read_files(("app_de.properties", CONTENT.replace("\n", "\r\n").encode(encoding)))
    assert (test_set.lang, test_set.keys) == ("de", ["a", "b c", "d", "e"])
    assert test_set.systems["app_de.properties"] == ["Größe\né", "one two\\", "{0}=x ", ""]
    units = test_set.units["app_de.properties"]
    assert [unit.line for unit in units] == [3, 5, 7, 8]
    assert [unit.length_limit and unit.length_limit.maximum for unit in units] == [9, None, None, None]


@pytest.mark.parametrize(
    ("content", "message"), [("a=b\nc=\\u12", "line 2: the escape"), ("a=b\n<<<<<<< HEAD", "line 2: a merge")]
)
def test_a_malformed_file_is_refused(read_texts, content, message):
    with pytest.raises(InputError, match=message):
        read_texts("a.properties", content)
