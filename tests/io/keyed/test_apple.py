import pytest

from mtgauge import InputError

CONTENT = r"""/* "old" = "x"; [CHAR LIMIT=9] */
"a" = "%@ \"b\"; // c\n\U00e9\UD83D\UDE00"; // "no" = "y"; [CHAR LIMIT=3]
CFBundleName /* key */ = "two
lines";"d";
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_comments_escapes_and_unquoted_keys(read_files, encoding):
    test_set = read_files(("zh-Hans.lproj/a.strings", CONTENT.encode(encoding)))
    assert (test_set.lang, test_set.keys) == ("zh-Hans", ["a", "CFBundleName", "d"])
    assert test_set.systems["a.strings"] == ['%@ "b"; // c\né😀', "two\nlines", "d"]
    units = test_set.units["a.strings"]
    assert [unit.line for unit in units] == [2, 3, 4]
    assert [unit.length_limit and unit.length_limit.maximum for unit in units] == [9, None, None]


@pytest.mark.parametrize("line", ['"b" = "c"', '"b" = "say "c"";', '"b" = “c”;', "/* open"])
def test_a_malformed_line_is_named(read_texts, line):
    with pytest.raises(InputError, match=r"line 2: invalid \.strings syntax"):
        read_texts("a.strings", f'"a" = "b";\n{line}\n"d" = "e";')
