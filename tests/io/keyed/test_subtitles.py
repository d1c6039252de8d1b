import pytest

from mtgauge import InputError
from mtgauge.data.segments import InlineCodes

SRT = """1
00:00:01,000 --> 00:00:02,500 X1:0 X2:9
{\\an8}<i>One
line</i> & <more>

2
00:00:03,000 --> 00:00:04,000
42

3
00:00:05,000 --> 00:00:06,000
At 10:30
"""
VTT = """WEBVTT - A film
Language: de

STYLE
::cue { color: red }

intro
00:01.000 --> 00:02.500 align:start
<v Anna><i>One
line</i> &amp; &lt;more&gt;

NOTE to the
translator

00:03.000 --> 00:04.000
4<00:03.500>2

00:00:05.000 --> 00:00:06.000
At 10:30"""
TEXTS = ["One line & <more>", "42", "At 10:30"]


def format_cues(*timings):
    """Each cue's text is its timing in seconds."""
    return "".join(
        f"{number}\n00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{start}-{end}\n\n"
        for number, (start, end) in enumerate(timings, 1)
    )


@pytest.mark.parametrize(
    "content",
    [
        SRT,
        SRT.replace("\n", "\r\n").encode("utf-16"),
        SRT.replace("\n\n", "\n"),
        SRT.replace("\nline", "\n \nline"),
    ],
    ids=["plain", "utf-16", "no-blank-lines", "blank-line-in-text"],
)
def test_only_the_words_of_cues_are_text(read_texts, content):
    assert read_texts("a.srt", content) == list(zip("123", TEXTS, strict=True))


def test_webvtt_pairs_with_srt(read_files):
    test_set = read_files(("a.srt", SRT), references=[("r.vtt", VTT)])
    assert (test_set.keys, test_set.lang, test_set.notices) == (["intro", "2", "3"], "de", ())
    assert test_set.references == [(text,) for text in test_set.systems["a.srt"]]
    assert [unit.line for unit in test_set.units["a.srt"]] == [3, 8, 12]


def test_styling_tags_are_inline_codes(read_files):
    test_set = read_files(("a.srt", SRT.replace("<i>One\nline</i>", "</I>One<i>")), source=("s.srt", SRT))
    expected = InlineCodes(("<i>", "</i>"), ("</i>", "<i>"), unbalanced=("</i>",))
    assert test_set.inline_codes["a.srt"] == [expected, None, None]


@pytest.mark.parametrize(
    ("timings", "expected_texts", "expected_notices"),
    [
        ([(1, 2), (5, 6), (7, 8)], ["1-2", "", "5-6", "7-8"], ["missing-keys"]),
        ([(1, 2), (5, 6), (7, 8), (9, 10)], ["1-2", "", "5-6", "7-8"], ["missing-keys", "extra-keys"]),
        ([(1, 4), (5, 6), (7, 8)], ["", "", "5-6", "7-8"], ["missing-keys", "extra-keys"]),
        ([(7, 8), (1, 2), (3, 4), (5, 6)], ["1-2", "3-4", "5-6", "7-8"], []),
        ([(1, 2), (3.1, 4.3), (5, 6), (7, 8)], ["1-2", "3.1-4.3", "5-6", "7-8"], ["timing"]),
        ([(3, 4), (5, 6), (7, 8), (9, 10)], ["3-4", "5-6", "7-8", "9-10"], ["timing"]),
    ],
    ids=["lost", "lost-and-added", "merged", "reordered", "retimed", "shifted"],
)
def test_cues_pair_by_timing(read_files, timings, expected_texts, expected_notices):
    source = format_cues((1, 2), (3, 4), (5, 6), (7, 8))
    test_set = read_files(("a.srt", format_cues(*timings)), source=("s.srt", source))
    assert test_set.systems["a.srt"] == expected_texts
    assert [notice.kind for notice in test_set.notices] == expected_notices


def test_files_with_other_timings_are_refused(read_files):
    with pytest.raises(InputError, match=r"a\.srt, line 3: most of its 2 cues have other timings than the 3"):
        read_files(("a.srt", format_cues((11, 14), (20, 22))), references=[("r.srt", SRT)])


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.srt", SRT.replace("03,000 -->", "03,000 ->"), 6),
        ("a.srt", SRT.replace("\n2\n00:00:03,000 -->", "00:00:03,000 - >"), 5),
        ("a.srt", "Just text\n", 1),
        ("a.vtt", VTT.replace("NOTE ", ""), 12),
    ],
    ids=range(4),
)
def test_a_cue_without_a_valid_timing_is_refused(read_texts, name, content, line):
    with pytest.raises(InputError, match=f"line {line}: no valid timing"):
        read_texts(name, content)
