import pytest

from mtgauge.data.units import LengthLimit


def format_xliff(*units, attributes="", group_attributes=""):
    """Each unit is (id, source, target)."""
    body = "\n".join(
        f'<trans-unit id="{key}" {attributes}><source>{source}</source><target>{target}</target></trans-unit>'
        for key, source, target in units
    )
    languages = 'source-language="en" target-language="de"'
    return f"<xliff><file {languages}><group {group_attributes}>{body}</group></file></xliff>"


REFERENCE = format_xliff((1, "Open", "r1"), (2, "Open", "r2"), (3, "Quit", "r3"))


@pytest.mark.parametrize(
    ("units", "expected_texts", "expected_mismatches"),
    [
        ([(3, "Quit", "c"), (2, "Open", "b"), (1, " Open", "a")], "a b c", []),
        ([("x", "Open", "a"), ("y", "Open", "b"), ("z", "Quit", "c")], "a b c", []),
        ([(0, "Open", "a"), (1, "Open", "b"), (2, "Quit", "c")], "a b c", []),
        ([(1, "Open", "a"), (2, "Open", "b"), (9, "Quit", "c")], "a b ", ["missing 3", "extra 9"]),
        ([(1, "Open", "a"), (2, "Open", "b"), (3, "Exit", "c")], "a b ", ["missing 3", "extra 3"]),
    ],
    ids=["reordered", "other-ids", "renumbered", "renamed", "changed-source"],
)
def test_units_pair_by_id_and_source(read_files, units, expected_texts, expected_mismatches):
    test_set = read_files(("a.xlf", format_xliff(*units)), references=[("r.xml", REFERENCE)])
    assert (test_set.keys, test_set.systems["a.xlf"]) == (["1", "2", "3"], expected_texts.split(" "))
    assert [f"{mismatch.kind} {mismatch.key}" for mismatch in test_set.key_mismatches] == expected_mismatches


def test_units_with_one_id_are_all_read_and_reported(read_files):
    test_set = read_files(("a.xlf", format_xliff((1, "Open", "a"), (1, "Quit", "b"))))
    [mismatch] = test_set.key_mismatches
    assert (test_set.systems["a.xlf"], mismatch.kind, mismatch.line) == (["a", "b"], "duplicate", 2)


@pytest.mark.parametrize(
    ("attributes", "group_attributes", "expected"),
    [
        ('maxwidth="5" size-unit="char"', "", LengthLimit(5)),
        ('maxwidth="5"', "", LengthLimit(5)),
        ('maxwidth="5"', 'maxwidth="9" size-unit="byte"', LengthLimit(5, "utf-8")),
        ("", 'maxbytes="9"', LengthLimit(9, "utf-8")),
        ('maxwidth="5" size-unit="em"', "", None),
        ('maxwidth="wide"', "", None),
    ],
)
def test_a_length_limit_of_xliff_1(read_files, attributes, group_attributes, expected):
    content = format_xliff((1, "a", "b"), attributes=attributes, group_attributes=group_attributes)
    assert read_files(("a.xlf", content)).units["a.xlf"][0].length_limit == expected


def test_a_size_restriction_covers_all_segments_of_its_unit(read_files):
    content = """<xliff xmlns:slr="urn:oasis:names:tc:xliff:sizerestriction:2.0"><file>
        <slr:profiles generalProfile="xliff:codepoints"/><unit id="u" slr:sizeRestriction="1,5">
        <segment><source>a</source><target>äöü</target></segment>
        <segment><source>b</source><target>ßßß</target></segment></unit></file></xliff>"""
    first, last = (unit.length_limit for unit in read_files(("a.xlf", content)).units["a.xlf"])
    assert (first, last.maximum, last.measure_length("ßßß")) == (None, 5, 6)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("[B]x[b] [I]y[i]", ()),
        ("[B]x", ()),
        ("[b]x[B]", ('<ept id="1">',)),
        ("[B][I]x[b][i]", ('<ept id="1">',)),
    ],
)
def test_paired_codes_out_of_order_are_unbalanced(read_files, target, expected):
    source = "[B][I]x[i][b]"
    codes = {
        "[B]": '<bpt id="1"/>',
        "[b]": '<ept id="1"/>',
        "[I]": '<bx id="2" rid="r"/>',
        "[i]": '<ex id="3" rid="r"/>',
    }
    for name, markup in codes.items():
        source, target = source.replace(name, markup), target.replace(name, markup)
    [codes] = read_files(("a.xlf", format_xliff((1, source, target)))).inline_codes["a.xlf"]
    assert codes.unbalanced == expected


def test_the_original_file_is_a_label(read_files):
    content = REFERENCE.replace("<file ", '<file original="menu" ')
    assert read_files(("a.xlf", content), labels=["doc"]).labels == {"doc": ["menu"] * 3}
