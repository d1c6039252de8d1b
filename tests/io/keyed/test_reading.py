import gzip

import pytest

from mtgauge import InputError
from mtgauge.io.keyed import catalog, reading

LONG_TEXT = "a" * 100_001
ENTITIES = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 10))
OVERSIZED_FILES = {
    "long.po": (f'msgid "{LONG_TEXT}"\nmsgstr ""', "line 2: a segment is longer"),
    "long.srt": (f"1\n00:01,000 --> 00:02,000\n{LONG_TEXT}", "line 3: a segment is longer"),
    "long.strings": (f'a = "{LONG_TEXT}";', "line 1: a segment is longer"),
    "deep.json": ('{"a":' * 101 + '"b"' + "}" * 101, "nested beyond the limit"),
    "deeper.json": ('{"a":' + "[" * 200_000, "nested beyond the limit"),
    "prefix.json": (f'{{"{LONG_TEXT}": ["a"]}}', "nested beyond the limit"),
    "lines.properties": ("a=" + "b\\\n" * 1001, "line 1: a value has more than the limit"),
    "deep.xml": (f'<resources><string name="a">{"<b>" * 5000}{"</b>" * 5000}</string></resources>', "depth"),
    "entities.xml": (
        f'<!DOCTYPE resources [<!ENTITY e0 "a">{ENTITIES}]>'
        '<resources><string name="a">&e9;</string></resources>',
        "entity amplification",
    ),
}


@pytest.mark.parametrize("name", OVERSIZED_FILES)
def test_an_oversized_part_is_refused(read_texts, name):
    content, message = OVERSIZED_FILES[name]
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        read_texts(name, content)


def test_the_size_limit_applies_after_decompression(read_texts, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TEXT_FILE_BYTES", 2**20)
    with pytest.raises(InputError, match="larger than the limit of 1 MB"):
        read_texts("a.po.gz", gzip.compress(b"#" * 2**21))


def test_the_number_of_strings_is_limited(read_texts, monkeypatch):
    monkeypatch.setattr(catalog, "MAX_ENTRIES", 2)
    assert len(read_texts("a.properties", "a=1\nb=2")) == 2
    with pytest.raises(InputError, match="more than the limit of 2 strings"):
        read_texts("a.properties", "a=1\nb=2\nc=3")
