import csv
import io
import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtgauge.errors import InputError, OptionError
from mtgauge.io.corpus.reader import open_aligned_files, open_table
from mtgauge.io.corpus.records import parse_delimited
from mtgauge.io.options import ReadOptions

PAIRS = [("Yes, we can.", "Ja, das können wir."), ("Good night.", "Gute Nacht."), ("It rains.", "Es regnet.")]


def read_rows(tmp_path, content, name="pairs.tsv", **options):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(open_table(str(path), ReadOptions(lang="en-de", **options)).rows)


def format_rows(template):
    return "".join(template.format(*pair, index=index) for index, pair in enumerate(PAIRS))


@pytest.mark.parametrize(
    ("name", "header", "template"),
    [
        ("pairs.tsv", "", "{0}\t{1}\n"),
        ("pairs", "", "{0}\t{1}\r"),
        ("pairs.txt", "", "{0} ||| {1}\n"),
        ("pairs.tsv", "", "1.0{index}\t{0}\t{1}\thttps://example.org/{index}\n"),
        ("pairs.tsv", "", "en\tde\t{0}\t{1}\n"),
        ("pairs.tsv", "Target\tSOURCE\n", "{1}\t{0}\n"),
        ("pairs.tsv", "id\tdeu_Latn\teng_Latn\n", "{index}\t{1}\t{0}\n"),
        ("pairs.tsv", "source\ten\tde\n", "opus{index}\t{0}\t{1}\n"),
        ("pairs.tsv", "sentence1\tsentence2\n", "{0}\t{1}\n"),
        ("pairs.csv", "", '"{0}","{1}"\n'),
        ("pairs.csv", "", "{0};{1}\n"),
        ("pairs.csv", "\ufeffMy corpus\r\n\r\nGerman;English;note\r\n", "{1};{0};{0}\r\n"),
        ("pairs.jsonl", "", '{{"tgt": "{1}", "src": "{0}"}}\n'),
        ("pairs", "", '{{"id": {index}, "translation": {{"de": "{1}", "en": "{0}"}}}}\n'),
    ],
)
def test_each_layout_gives_the_same_pairs(tmp_path, name, header, template):
    rows = read_rows(tmp_path, header + format_rows(template), name)
    assert [(row.source, row.target, row.fault) for row in rows] == [(*pair, None) for pair in PAIRS]
    assert "".join(row.raw_texts[0] for row in rows) == format_rows(template)


def test_formats_without_lines_give_the_same_pairs(tmp_path):
    frame = pl.DataFrame(PAIRS, ["en", "de"], orient="row").select("de", "en")
    frame.select(translation=pl.struct("de", "en")).write_parquet(parquet := io.BytesIO())
    frame.write_excel(workbook := io.BytesIO())
    contents = {"parquet": parquet.getvalue(), "xlsx": workbook.getvalue(), "json": frame.write_json()}
    for extension, content in contents.items():
        assert [(row.source, row.target) for row in read_rows(tmp_path, content, f"a.{extension}")] == PAIRS


def test_language_names_between_commas_are_not_a_header(tmp_path):
    rows = read_rows(
        tmp_path, "We teach, English, German, and more.\tWir lehren.\n" + format_rows("{0}\t{1}\n")
    )
    assert [row.target for row in rows] == ["Wir lehren.", *(target for _, target in PAIRS)]


def test_a_named_column_may_be_empty(tmp_path):
    rows = read_rows(tmp_path, "id,source,target,note\n" + format_rows('{index},"{0}",,"{1}"\n'), "a.csv")
    assert [(row.source, row.target) for row in rows] == [(source, "") for source, _ in PAIRS]


def test_ambiguous_columns_must_be_selected(tmp_path):
    content = format_rows("{0}\t{0} Again.\t{1}\n")
    with pytest.raises(InputError, match="--column source=1 --column target=2"):
        read_rows(tmp_path, content)
    rows = read_rows(tmp_path, content, columns=["source=1", "target=3"])
    assert [(row.source, row.target) for row in rows] == PAIRS
    with pytest.raises(InputError, match="has no column '4'"):
        read_rows(tmp_path, content, columns=["source=4"])
    with pytest.raises(OptionError, match="source=COLUMN or target=COLUMN"):
        read_rows(tmp_path, content, columns=["score=1"])


@pytest.mark.parametrize(
    ("name", "line", "expected_fault"),
    [
        ("a.tsv", b"caf\xe9\tKaffee", "encoding"),
        ("a.tsv", b"a\0b\tc", "encoding"),
        ("a.tsv", b"one column", "malformed"),
        ("a.tsv", b"three\tcolumns\there", "malformed"),
        ("a.tsv", b"x" * 3_000_000 + b"\ty", "too-long"),
        ("a.tsv", b'"Unclosed\tquote', None),
        ("a.tsv", "lone\rCR\tand\u2028separator".encode(), None),
        ("a.csv", b'"Unclosed,quote', "malformed"),
        ("a.jsonl", b'{"source": "cut', "malformed"),
        ("a.jsonl", b"[1]", "malformed"),
        ("a.jsonl", rb'{"source": "\ud83d", "target": "x"}', "encoding"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_row_affects_no_other(tmp_path, name, line, expected_fault):
    templates = {
        "a.tsv": "{0}\t{1}\n",
        "a.csv": '"{0}",Satz {index}\n',
        "a.jsonl": '{{"source": "{0}", "target": "{1}"}}\n',
    }
    sound_lines = format_rows(templates[name]).encode()
    rows = read_rows(tmp_path, (line + b"\n").join([sound_lines] * 3), name)
    assert [row.line for row in rows] == list(range(1, 12))
    assert [rows.pop(index).fault for index in (7, 3)] == [expected_fault] * 2
    assert [(row.source, row.fault) for row in rows] == [(source, None) for source, _ in PAIRS] * 3


@pytest.mark.parametrize("separator", ["\t", ","])
def test_two_stray_quotation_marks_do_not_enclose_the_rows_between_them(separator):
    lines = [line.replace("|", separator) for line in ('a|"b\n', "c|d\n", 'e|f"\n')]
    assert [record.raw_text for record in parse_delimited(iter(lines), separator, 2, 1)] == lines


@given(st.lists(st.lists(st.text('ab,"\n', min_size=1, max_size=8), min_size=2, max_size=2), max_size=6))
def test_csv_is_read_as_the_csv_module_wrote_it(rows):
    rows = [["No comma\n" + source, target] for source, target in rows]
    csv.writer(text := io.StringIO()).writerows(rows)
    records = list(parse_delimited(iter(io.StringIO(text.getvalue(), newline="\n")), ",", 2, 1))
    assert [(record.cells, record.fault) for record in records] == [(row, None) for row in rows]
    assert "".join(record.raw_text for record in records) == text.getvalue()


def test_quoted_tsv_is_unquoted(tmp_path):
    pairs = [*PAIRS, ('Say "no".', 'Sag "nein".'), ("Two\nlines", "Zwei\nZeilen"), ("A\ttab", "Ein Tab")]
    csv.writer(text := io.StringIO(), delimiter="\t").writerows(pairs)
    assert [(row.source, row.target) for row in read_rows(tmp_path, text.getvalue())] == pairs


def test_a_file_in_another_encoding_is_refused_unless_that_is_named(tmp_path):
    content = (format_rows("{0}\t{1}\n") * 3).encode("cp1252")
    with pytest.raises(InputError, match="line 1 and others: this is not utf-8"):
        read_rows(tmp_path, content)
    assert read_rows(tmp_path, content, encoding="cp1252")[0].target == PAIRS[0][1]


def test_a_few_invalid_lines_among_ascii_ones_are_only_faults(tmp_path):
    rows = read_rows(tmp_path, (b"caf\xe9\tKaffee\n" + b"tea\tTee\n" * 4) * 5)
    assert [row.fault for row in rows] == ["encoding", None, None, None, None] * 5


def test_a_json_array_may_be_one_huge_line(tmp_path):
    content = json.dumps([{"source": "word " * 10_000, "target": "Wort"}] * 25)
    assert [row.target for row in read_rows(tmp_path, content, "a.json")] == ["Wort"] * 25


def test_invalid_utf_16_affects_only_its_row(tmp_path):
    content = ("\ufeff" + format_rows("{0}\t{1}\n").replace("Nacht.", "\ud800")).encode(
        "utf-16-le", "surrogatepass"
    )
    assert [row.fault for row in read_rows(tmp_path, content)] == [None, "encoding", None]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "\n\n", "holds no segments"),
        ("a.txt", format_rows("{0}\n"), "is not a table"),
        ("a.jsonl", json.dumps({"source": "a"}, indent=2), "is not JSON Lines"),
        ("a.tmx", "<tmx/>", "reads no tmx file"),
    ],
)
def test_a_file_that_is_no_corpus_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_rows(tmp_path, content, name)


def test_files_of_unequal_length_are_refused_before_any_row_is_read(tmp_path):
    (tmp_path / "a").write_text("one\ntwo\nthree")
    (tmp_path / "b").write_text("eins\nzwei\n")
    with pytest.raises(InputError, match=r"has 3 lines but .* has 2"):
        open_aligned_files(str(tmp_path / "a"), str(tmp_path / "b"), ReadOptions())
