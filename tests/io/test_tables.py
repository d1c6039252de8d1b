import csv
import gzip
import io
import json
from pathlib import Path

import polars as pl
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from mtgauge import InputError, OptionError, score
from mtgauge.io.inputs import open_inputs
from mtgauge.io.options import ReadOptions

HEADER = ["source", "reference", "hypothesis"]
ROWS = [["NA", "null", "007"], ["a, b; c", 'Er sagte "ja"', "two\nlines"], ["=1+1", "किताब", ""]]


def format_delimited(rows, delimiter=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **dialect).writerows(rows)
    return text.getvalue()


def format_parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def get_rows(test_set):
    (hypotheses,) = test_set.systems.values()
    return [[s, *r, h] for s, r, h in zip(test_set.sources, test_set.references, hypotheses, strict=True)]


UI_STRINGS = {"open": "Öffnen", "close": "Schließen", "save": "Sichern", "quit": "Ende", "output": "Ausgabe"}
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
DECORATED_ROWS = [
    ["Translation"],
    [],
    [" SRC ", "Ref", "MT"],
    ROWS[0],
    ["", "", ""],
    *ROWS[1:],
    ["Total", "3"],
    [],
]
FILES = {
    "a.csv": format_delimited([HEADER, *ROWS]),
    "semicolons.CSV": "sep=;\n" + format_delimited(DECORATED_ROWS, ";"),
    "marked.csv": format_delimited([HEADER, *ROWS]).rstrip().encode("utf-8-sig"),
    "a.csv.gz": gzip.compress(format_delimited([HEADER, *ROWS]).encode()),
    "a.tsv": format_delimited(DECORATED_ROWS, "\t"),
    "all-quoted.tsv": format_delimited([HEADER, *ROWS], "\t", quoting=csv.QUOTE_ALL),
    "excel-unicode.txt": format_delimited([HEADER, *ROWS], "\t").encode("utf-16"),
    "a.jsonl": "\r\n\n".join(map(json.dumps, RECORDS)),
    "a.json": json.dumps(RECORDS, indent=2),
    "a.parquet": format_parquet(pl.DataFrame(RECORDS)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_one_table_reads_alike(read_test_set, write_file, name):
    assert get_rows(read_test_set(write_file(name, FILES[name]))) == ROWS


def test_a_workbook_reads_like_the_other_formats(read_test_set, write_file, build_workbook):
    assert (
        get_rows(
            read_test_set(write_file("a.xlsx", build_workbook(Notes=[["Read me"]], Data=DECORATED_ROWS)))
        )
        == ROWS
    )


@given(
    st.lists(st.lists(st.text('a",;\t\n', max_size=5).map("x{}".format), min_size=3, max_size=3), min_size=1)
)
def test_csv_round_trip(read_test_set, tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_bytes(format_delimited([HEADER, *rows]).encode())
    assert get_rows(read_test_set(str(path))) == rows


@pytest.mark.parametrize(
    "cells", [['"Hello', "b", "c"], ['"Hello, he said', "b", 'bye"'], ['"Yes, sir"', "b, c", "d"]]
)
def test_quotation_marks_in_a_raw_tsv_are_text(read_test_set, write_file, cells):
    rows = [["s", "r", cell] for cell in cells]
    assert get_rows(read_test_set(write_file("a.tsv", "\n".join(map("\t".join, [HEADER, *rows]))))) == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'src,ref,mt\na,b,c\na,"b,c\na,b,c\n', "line 3: the quotation marks"),
        ("a.csv", "src,ref,mt\na,b,c\na,b,c, d\n", "line 3: 4 cells"),
        ("a.tsv", "src\tref\tmt\na\tb\nb\tc\n", "line 2: only 2"),
        ("a.csv", "one,two\nthree,four\n", "no header row"),
        (
            "a.tsv",
            "Save\tSichern\nSource code\tQuelltext\nOpen\tÖffnen\n",
            "header could be line 1 or line 2",
        ),
        ("a.csv", "src,ref\na,b\n", "no hypotheses"),
        ("a.csv", "src,source,mt\na,b,c\n", "--column 'source=src'"),
        ("a.csv", "src,target,DeepL\na,b,c\n", "hypothesis could be any of"),
        ("a.csv", "system,src,mt\nA,a,b\n,a,c\n", "line 3: the system is blank"),
        ("a.csv", "system,src,mt\nA,a,b\nA,c,d\na.,e,f\n", "line 4: the system 'a.' is spelled 'A'"),
        ("a.csv", "system,src,mt\nA,a,b\nB,c,d\n", "no segment was translated by all"),
        ("a.csv", "system,segment,src,mt\nA,1,a,b\nA,1,a,c\n", "line 3: this system already"),
        ("a.csv", "system,segment,ref,mt\nA,1,a,b\nB,1,c,d\n", "line 3: .* another reference"),
        ("a.csv", "lp,src,mt\nHindi,a,b\n", "line 2: 'Hindi' is not a language code"),
        ("a.csv", f"src,mt\na,b\na,{'b' * 200_000}\n", "line 3: a segment is longer"),
        ("a.jsonl", '{"mt": "a"}\n{"mt": \n', "line 2: invalid JSON"),
        ("a.jsonl", '{"mt": "\\ud800"}', "line 1: half of a surrogate"),
        ("a.jsonl", "[" * 100_000, "nested too deeply"),
        ("a.xlsx", "text", "as a workbook"),
        ("a.parquet", "text", "as Parquet"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_or_ambiguous_table_is_refused(read_test_set, write_file, name, content, message):
    with pytest.raises(InputError, match=message):
        read_test_set(write_file(name, content))


def test_systems_as_a_column_or_as_a_column_each(read_test_set, write_file):
    wide = "id,Source (English),ref,DeepL,Our model,notes\n1,s,r,a1,b1,fine\n2,t,u,a2,b2,\n3,s,r,a3,b3,\n"
    long = (
        "system,src,ref,mt\nDeepL,s,r,a1\nDeepL,t,u,a2\nDeepL,s,r,a3\n"
        "Our model,t,u,b2\nOur model,s,r,b1\nOur model,s,r,b3\n"
    )
    for content in (wide, long):
        test_set = read_test_set(write_file("a.csv", content))
        assert test_set.systems == {"DeepL": ["a1", "a2", "a3"], "Our model": ["b1", "b2", "b3"]}
        assert (test_set.sources, test_set.references) == (["s", "t", "s"], [("r",), ("u",), ("r",)])


def test_systems_are_scored_on_the_segments_that_they_share(read_test_set, write_file):
    test_set = read_test_set(write_file("a.csv", "system,src,mt\nA,s,a1\nA,t,a2\nB,t,b2\n"))
    assert test_set.systems == {"A": ["a2"], "B": ["b2"]}
    assert "1 of 2 segments" in test_set.notices[-1].message


def test_several_references(read_test_set, write_file):
    expected = [("a", "b"), ("c",)]
    records = [{"mt": "x", "references": list(texts)} for texts in expected]
    assert read_test_set(write_file("a.csv", "mt,refA,refB\nx,a,b\nx,c,\n")).references == [
        ("a", "b"),
        ("c", ""),
    ]
    assert read_test_set(write_file("a.jsonl", "\n".join(map(json.dumps, records)))).references == expected
    assert (
        read_test_set(write_file("a.parquet", format_parquet(pl.DataFrame(records)))).references == expected
    )


def test_target_is_the_reference_only_if_there_is_a_hypothesis(read_test_set, write_file):
    assert read_test_set(write_file("a.csv", "source,target,prediction\ns,t,p\n")).references == [("t",)]
    assert read_test_set(write_file("a.csv", "source,target,reference\ns,t,r\n")).systems == {"a.csv": ["t"]}


def test_a_post_edit_is_the_fallback_reference(read_test_set, write_file):
    assert read_test_set(write_file("a.csv", "src,mt,Post-edit\ns,h,p\n")).references == [("p",)]
    assert read_test_set(write_file("a.csv", "src,mt,ref,Post-edit\ns,h,r,p\n")).references == [("r",)]


def test_columns_named_by_option(read_test_set, write_file):
    path = write_file("a.csv", "English,German,Mine\ns,r,h\n")
    assert get_rows(read_test_set(path, columns=["src=english", "reference=German", "mt=Mine"])) == [
        ["s", "r", "h"]
    ]
    with pytest.raises(InputError, match=r"no 'French'.*'English', 'German', 'Mine'"):
        read_test_set(path, columns=["source=English", "reference=French"])
    with pytest.raises(OptionError, match="ROLE=NAME"):
        read_test_set(path, columns=["German"])


def test_several_sheets_or_languages_need_a_choice(read_test_set, write_file, build_workbook):
    path = write_file("a.xlsx", build_workbook(One=[HEADER, ROWS[0]], Two=[HEADER, ["s", 12, 3.5]]))
    with pytest.raises(InputError, match="--sheet"):
        read_test_set(path)
    assert get_rows(read_test_set(path, sheet="two")) == [["s", "12", "3.5"]]
    path = write_file("a.csv", "lp,src,mt\nen-de,s,de\nen-hi,s,hi\n")
    with pytest.raises(InputError, match=r"'en-de', 'en-hi'.* -l"):
        read_test_set(path)
    assert read_test_set(path, lang="hin_Deva").systems == {"a.csv": ["hi"]}


def test_tables_and_plain_text_combine(write_file):
    path = write_file("test.csv", "src,ref,genre\ns,r,news\nt,u,chat\nv,w,chat\n")
    test_set = open_inputs(
        [write_file("h.txt", "a\nb\nc\n\n")], [path], options=ReadOptions(labels=["Genre"])
    ).read_all()
    assert get_rows(test_set) == [["s", "r", "a"], ["t", "u", "b"], ["v", "w", "c"]]
    assert test_set.labels == {"genre": ["news", "chat", "chat"]}
    with pytest.raises(InputError, match="segment 1 has one source"):
        open_inputs([write_file("h.csv", "src,mt\nt,b\ns,a\nv,c\n")], [path]).read_all()


@pytest.mark.parametrize(
    "content",
    [json.dumps(UI_STRINGS, indent=2), json.dumps(UI_STRINGS), json.dumps({"menu": UI_STRINGS}, indent=2)],
    ids=["indented", "minified", "nested"],
)
def test_a_json_file_of_ui_strings_is_refused_as_such(read_test_set, write_file, content):
    with pytest.raises(InputError, match="is a single JSON object, such as a file of UI strings"):
        read_test_set(write_file("de.jsonl", content))


def test_only_references_may_be_lists(read_test_set, write_file):
    assert read_test_set(write_file("a.jsonl", '{"ref": ["r"], "mt": ["a"]}')).systems == {"a.jsonl": ["a"]}
    with pytest.raises(InputError, match="'mt' holds lists"):
        read_test_set(write_file("a.jsonl", '{"ref": ["r", "q"], "mt": ["a", "b"]}'))


@pytest.mark.parametrize("extension", ["tsv", "xlsx", "jsonl", "parquet"])
def test_a_blank_reference_cell_scores_like_a_blank_line(faults, write_file, build_workbook, extension):
    directory = faults / "blank-second-reference"
    frame = pl.read_csv(directory / "table.tsv", separator="\t")
    content = {
        "tsv": frame.write_csv(separator="\t"),
        "xlsx": build_workbook(Data=[frame.columns, *frame.rows()]),
        "jsonl": frame.write_ndjson(),
        "parquet": format_parquet(frame),
    }[extension]
    paths = [str(directory / f"{name}.txt") for name in ("mt", "ref1", "ref2")]
    hypotheses, *references = (Path(path).read_text(encoding="utf-8").splitlines() for path in paths)
    for stream in (open_inputs([write_file(f"a.{extension}", content)]), open_inputs(paths[:1], paths[1:])):
        test_set = stream.read_all()
        result = score(*test_set.systems.values(), references=test_set.references, metrics="bleu,ter")
        assert result["bleu"].score == pytest.approx(sacrebleu.corpus_bleu(hypotheses, references).score)
        assert result["ter"].score == pytest.approx(sacrebleu.corpus_ter(hypotheses, references).score)


def test_more_than_999_reference_columns(read_test_set, write_file):
    references = tuple(f"text {index}" for index in range(1005))
    header = ["mt", *(f"ref{index + 1}" for index in range(1005))]
    test_set = read_test_set(write_file("a.csv", format_delimited([header, ["a", *references]])))
    assert (test_set.references, test_set.notices) == ([references], ())
