import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtgauge import InputError
from mtgauge.io.inputs import open_inputs, read_targets

UNIT_TEMPLATES = {
    "po": 'msgid "{}"\nmsgstr "{}"\n',
    "xml": '<string name="{}">{}</string>\n',
    "json": '"{}": "{}",\n',
    "properties": "{}={}\n",
    "strings": '"{}" = "{}";\n',
    "xlf": '<trans-unit id="{0}"><source>{0}</source><target>{1}</target></trans-unit>\n',
}
FILE_TEMPLATES = {
    "xml": "<resources>{}</resources>",
    "json": '{{{}"end": null}}',
    "xlf": "<xliff><file>{}</file></xliff>",
}


def format_file(extension, keys, prefix):
    units = "".join(UNIT_TEMPLATES[extension].format(key, prefix + key) for key in keys)
    return FILE_TEMPLATES.get(extension, "{}").format(units)


KEY_LISTS = st.sets(st.sampled_from("bcdef")).flatmap(lambda keys: st.permutations(["a", *sorted(keys)]))


@given(st.sampled_from(list(UNIT_TEMPLATES)), KEY_LISTS, KEY_LISTS)
def test_any_order_and_selection_of_keys(tmp_path_factory, extension, keys, reference_keys):
    paths = [tmp_path_factory.getbasetemp() / f"{name}.{extension}" for name in ("output", "reference")]
    paths[0].write_text(format_file(extension, keys, "h"))
    paths[1].write_text(format_file(extension, reference_keys, "r"))
    test_set = open_inputs([str(paths[0])], [str(paths[1])]).read_all()
    assert (test_set.keys, test_set.references) == (reference_keys, [(f"r{key}",) for key in reference_keys])
    assert test_set.systems[paths[0].name] == [f"h{key}" if key in keys else "" for key in reference_keys]
    assert [(mismatch.kind, mismatch.key) for mismatch in test_set.key_mismatches] == [
        *(("missing", key) for key in reference_keys if key not in keys),
        *(("extra", key) for key in keys if key not in reference_keys),
    ]


@pytest.mark.parametrize("extension", ["po", "xml", "json", "properties", "strings"])
def test_the_last_text_of_a_duplicate_key_is_used(read_files, extension):
    name = f"a.{extension}"
    test_set = read_files((name, format_file(extension, "aba", "h").replace("ha", "first", 1)))
    [mismatch], [notice] = test_set.key_mismatches, test_set.notices
    assert test_set.systems[name] == ["ha", "hb"]
    assert (mismatch.kind, mismatch.system, mismatch.line) == (
        "duplicate",
        name,
        test_set.units[name][0].line,
    )
    assert (notice.kind, notice.details["keys"]) == ("duplicate-keys", ["a"])


def test_formats_mix_and_a_further_reference_may_lack_a_key(read_files):
    test_set = read_files(
        ("a.strings", format_file("strings", "ba", "h")),
        ("b.json", "{}"),
        references=[("q.xml", format_file("xml", "b", "q")), ("r.po", format_file("po", "ab", "r"))],
        source=("s.properties", format_file("properties", "abc", "s")),
    )
    assert test_set.systems == {"a.strings": ["ha", "hb"], "b.json": ["", ""]}
    assert (test_set.sources, test_set.references) == (["sa", "sb"], [("ra",), ("qb", "rb")])


def test_plain_text_has_a_line_for_every_unit(read_files):
    reference = format_file("po", "abc", "r").replace("rb", "")
    test_set = read_files(("a.txt", "1\n2\n3\n"), references=[("r.po", reference)])
    assert (test_set.keys, test_set.references) == (list("abc"), [("ra",), ("",), ("rc",)])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.json", '{"z": "r"}', "have no unit in common: they start with the key 'a' and the key 'z'"),
        ("r.json", '{"a": ""}', r"r\.json has no translations"),
        ("fr.json", '{"a": "r"}', r"de\.json is in de but fr\.json is in fr"),
        ("r.resx", "<root/>", "a localisation format that mtgauge does not read"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(read_files, name, content, message):
    with pytest.raises(InputError, match=message):
        read_files(("de.json", '{"a": "h"}'), references=[(name, content)])


def test_each_target_has_its_own_language_and_keys(write_file):
    paths = [
        write_file(f"{name}/app.json", format_file("json", keys, name))
        for name, keys in [("de", "ab"), ("es", "b")]
    ]
    variants = "".join(f'<tuv xml:lang="{code}"><seg>{code}</seg></tuv>' for code in ("en", "fr", "it"))
    paths.append(write_file("a.tmx", f'<tmx><tu tuid="a">{variants}</tu></tmx>'))
    test_sets = read_targets(paths, source=write_file("en/app.json", format_file("json", "ab", "s")))
    assert [(test_set.lang, test_set.systems) for test_set in test_sets] == [
        ("en-de", {paths[0]: ["dea", "deb"]}),
        ("en-es", {paths[1]: ["", "esb"]}),
        ("en-fr", {"a.tmx:en-fr": ["fr", ""]}),
        ("en-it", {"a.tmx:en-it": ["it", ""]}),
    ]


def test_a_notice_about_the_source_is_given_once(write_file):
    paths = [write_file(f"{name}.json", format_file("json", "a", name)) for name in ("de", "es")]
    test_sets = read_targets(paths, source=write_file("en.json", format_file("json", "aa", "s")))
    assert [notice.kind for test_set in test_sets for notice in test_set.notices] == ["duplicate-keys"]


def test_the_id_column_of_a_table_gives_keys_that_must_agree(read_files):
    hypothesis = "a.csv", "ID,mt\n1,a\n2,b\n"
    assert read_files(hypothesis, references=[("r.csv", "id,ref\n0,a\n1,b\n")]).keys == ["1", "2"]
    with pytest.raises(InputError, match=r"segment 1 has the key '1' in a\.csv but '2' in r\.csv"):
        read_files(hypothesis, references=[("r.csv", "id,ref\n2,b\n1,a\n")])


def test_keyed_files_do_not_load_polars(write_file):
    paths = [write_file(f"a.{extension}", format_file(extension, "a", "h")) for extension in UNIT_TEMPLATES]
    program = (
        "import sys, mtgauge.io.inputs as m; m.read_targets(sys.argv[1:]); print('polars' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, *paths], text=True) == "False\n"
