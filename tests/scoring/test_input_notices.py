import unicodedata

import numpy as np
import polars as pl
import pytest

import mtgauge

WORDS = np.random.default_rng(0).integers(3000, size=(2000, 12)).astype(str)
REFERENCES = [" ".join(words) for words in WORDS]
HYPOTHESES = [" ".join([*words[:8], "a", "b", "c", "d"]) for words in WORDS]


def find_lines(kind, hypotheses, references, **options):
    notices = mtgauge.score(hypotheses, references, metrics="chrf", **options).notices
    return [line for notice in notices if notice.kind == kind for line in notice.lines]


def move_line_break(texts, start, end):
    """Join the lines at `start` and `start + 1`, and split the one at `end`, so that the count stays."""
    middle = len(texts[end]) // 2
    joined = f"{texts[start]} {texts[start + 1]}"
    return [
        *texts[:start],
        joined,
        *texts[start + 2 : end],
        texts[end][:middle],
        texts[end][middle:],
        *texts[end + 1 :],
    ]


@pytest.mark.parametrize(("line_count", "start", "end"), [(8, 1, 6), (2000, 700, 712), (2000, 40, 1900)])
def test_drift_is_reported_from_the_joined_line(line_count, start, end):
    lines = find_lines(
        "line-drift", move_line_break(HYPOTHESES[:line_count], start, end), REFERENCES[:line_count]
    )
    assert lines[0] == start + 1
    assert lines[-1] in (end - 1, end)


def test_drift_is_reported_after_a_lost_or_an_extra_line():
    assert find_lines("line-drift", [*HYPOTHESES[:500], *HYPOTHESES[501:], ""], REFERENCES)[0] == 501
    assert find_lines("line-drift", ["Translation", *HYPOTHESES[:-1]], REFERENCES)[0] == 1


def test_drift_is_found_in_a_script_without_spaces():
    references = ["".join(chr(0x4E00 + int(word)) for word in words) for words in WORDS[:50]]
    assert find_lines("line-drift", move_line_break(references, 9, 30), references)[0] == 10


@pytest.mark.parametrize(
    ("hypotheses", "references"),
    [
        (HYPOTHESES, REFERENCES),
        (HYPOTHESES[:1000], REFERENCES[1000:]),
        ([HYPOTHESES[1], HYPOTHESES[0], *HYPOTHESES[2:9]], REFERENCES[:9]),
        (["OK"] * 20, ["OK", "Okay"] * 10),
        ([""] * 20, REFERENCES[:20]),
    ],
    ids=["aligned", "unrelated", "one-swap", "repeated", "empty"],
)
def test_other_mismatches_are_not_drift(hypotheses, references):
    assert not find_lines("line-drift", hypotheses, references)


def test_wmt_submissions_get_no_notice(data):
    frame = pl.read_parquet(data / "test" / "wmt22-mqm.zh-en.parquet").drop_nulls("reference").sort("segment")
    outputs = frame.partition_by("system")
    systems = {output["system"][0]: output["hypothesis"].to_list() for output in outputs}
    notices = mtgauge.score(systems, outputs[0]["reference"].to_list(), metrics="bleu").notices
    assert not {notice.kind for notice in notices} & {"line-drift", "special-tokens"}


def test_special_tokens_are_reported_unless_they_are_content():
    hypotheses = ["<pad> Hallo</s>", "<s>alt</s> neu", "Ja<|im_end|>", "<b>a</b> < b", "<s>alt</s>"]
    references = ["Hallo", "<s>alt</s> neu", "Ja", "a < b", "alt"]
    sources = ["Hello", "old new", "Yes", "a < b", "<s>old</s>"]
    assert find_lines("special-tokens", hypotheses, references, sources=sources) == [1, 3]


@pytest.mark.parametrize(
    ("hypothesis_form", "reference_form", "expected"),
    [("NFC", "NFC", []), ("NFD", "NFD", []), ("NFD", "NFC", [1, 4]), ("NFC", "NFD", [1, 4])],
)
def test_unicode_forms_differ_only_where_both_texts_have_accents(hypothesis_form, reference_form, expected):
    hypotheses = [unicodedata.normalize(hypothesis_form, text) for text in ("café", "thé", "eau", "한국")]
    references = [unicodedata.normalize(reference_form, text) for text in ("café", "tisane", "bière", "한국")]
    assert find_lines("unicode-form", hypotheses, references) == expected
    assert len(find_lines("unicode-form", hypotheses * 501, references * 501)) == 501 * len(expected)


@pytest.mark.parametrize("decomposed_side", [0, 1])
def test_one_decomposed_line_in_a_long_file_is_found(decomposed_side):
    sides = [["café"] * 3000, ["café"] * 3000]
    sides[decomposed_side][1234] = unicodedata.normalize("NFD", "café")
    assert find_lines("unicode-form", *sides) == [1235]
