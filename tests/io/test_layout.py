"""A table whose layout could be misread gives the clean file's result with a notice, or an error."""

import csv
import io
import json

import pytest

from mtgauge import InputError
from mtgauge.cli import main
from mtgauge.io.judgements import read_judgements
from mtgauge.io.options import ReadOptions


def get_roles(notice):
    return {column["name"]: column["role"] for column in notice.details["columns"]}


def test_the_notice_is_on_stderr_and_in_json(write_file, capsys):
    path = write_file(
        "a.csv", "Test 7\n\nid;Source (English);ref;DeepL;Ours\n1;s;r;a;b\n\n2;t;q;c;d\nTotal;;;2;2\n"
    )
    assert main(["score", path, "-m", "chrf", "-f", "json"]) == 0
    output = capsys.readouterr()
    assert json.loads(output.out)["notices"][0]["details"] == {
        "file": path,
        "sheet": None,
        "separator": ";",
        "header_line": 3,
        "columns": [
            {"name": "Source (English)", "role": "source"},
            {"name": "ref", "role": "reference"},
            {"name": "DeepL", "role": "hypothesis"},
            {"name": "Ours", "role": "hypothesis"},
            {"name": "id", "role": "label"},
        ],
        "rows_read": 6,
        "rows_used": 2,
        "skipped_rows": [
            {"reason": "above the header", "count": 1, "lines": [1]},
            {"reason": "blank", "count": 2, "lines": [2, 5]},
            {"reason": "total", "count": 1, "lines": [7]},
        ],
    }
    for clause in ("header on line 3", "hypothesis: 'DeepL', 'Ours'", "not scored: 'id'", "(total: line 7)"):
        assert clause in output.err


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Source,reference,MT,score\ns,r,h,1\n\n\n", []),
        ("system,seg_id,src,ref1,ref2,hyp,human\nA,1,s,r,q,h,1\n", []),
        ("English,German,Stars\ns,h,1\n", ["source=English", "mt=German", "score=Stars"]),
    ],
)
def test_standard_or_selected_names_in_the_first_row_need_no_notice(
    read_test_set, write_file, content, columns
):
    path = write_file("a.csv", content)
    read_judgements([path], ReadOptions(columns=columns), notices=(notices := []))
    assert not notices
    assert not read_test_set(path, columns=columns).notices


def test_judgements_report_the_averaged_criteria(write_file):
    read_judgements([write_file("a.csv", "mt,fluency,adequacy\na,1,2\n")], notices=(notices := []))
    assert get_roles(notices[0]) == {"mt": "hypothesis", "fluency": "score", "adequacy": "score"}


@pytest.mark.parametrize(
    ("name", "systems", "role"),
    [
        ("no-glossary", ["GPT-4", "GPT-4 no glossary"], "hypothesis"),
        ("post-edit", ["post-edit.csv"], "label"),
    ],
)
def test_every_text_column_is_a_system_or_reported(read_test_set, faults, name, systems, role):
    test_set = read_test_set(faults / "column-roles" / f"{name}.csv")
    assert (list(test_set.systems), list(get_roles(test_set.notices[0]).values())[-1]) == (systems, role)


def test_an_identifier_is_not_a_human_score(faults):
    with pytest.raises(InputError, match="no human scores"):
        read_judgements([faults / "column-roles" / "order-id.csv"])


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_a_header_with_no_standard_name(read_test_set, write_file, build_workbook, extension):
    rows = [["Key", "English", "Vendor A", "Vendor B"], ["k1", "Save", "Sichern", "Speichern"]]
    content = build_workbook(A=rows) if extension == "xlsx" else "\n".join(map(";".join, rows))
    path = write_file(f"a.{extension}", content)
    with pytest.raises(InputError, match=r"'Key', 'English', 'Vendor A', 'Vendor B'.*--column source=NAME"):
        read_test_set(path)
    test_set = read_test_set(path, columns=["source=English"])
    assert test_set.systems == {"Vendor A": ["Sichern"], "Vendor B": ["Speichern"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("French,English,Ours\na,b,c\nSource,Reference,Translation\nd,e,f\n", "line 1 or line 3.*--column"),
        ("engine,model,ref,mt\nA,B,r,h\n", "--column 'system=engine'"),
        ("doc,doc,ref,mt\nd,e,r,h\n", "--column 'doc=doc'"),
    ],
)
def test_a_tie_names_the_option(read_test_set, write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_test_set(write_file("a.csv", content))


def test_a_segment_of_header_words_does_not_replace_the_header(read_test_set, faults, write_file):
    [hypotheses] = read_test_set(faults / "row-replaces-header" / "strings.csv").systems.values()
    assert hypotheses == ["Open file", "Shut the window", "Translation", "Save all"]
    path = write_file("a.csv", "src,A,B\ns,a,b\nSource,Reference,Translation\n")
    assert read_test_set(path).systems == {"A": ["a", "Reference"], "B": ["b", "Translation"]}


def test_a_remark_beside_the_table_is_reported(read_test_set, faults):
    clean, beside = (
        read_test_set(faults / "remark-outside-table" / f"{name}.xlsx") for name in ("clean", "beside")
    )
    assert (beside.references, *beside.systems.values()) == (clean.references, *clean.systems.values())
    assert {"reason": "outside the named columns", "count": 1, "lines": [9]} in beside.notices[0].details[
        "skipped_rows"
    ]


def test_an_untranslated_last_string_named_total_is_a_segment(read_test_set, faults):
    assert read_test_set(faults / "total-row-dropped" / "strings.csv").references[-1] == ("Total",)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "reference,mt\nJa,Nein,\nGut,Schön,\n"),
        ("a.csv", "reference,mt,,\nJa,Nein,,checked\nGut,Schön,,\n"),
        ("a.csv", "reference,mt,notes\nJa,Nein,\nGut,Schön,\n,,two rows checked\n"),
        ("a.csv", "Data,Results\nreference,mt\nJa,Nein\nGut,Schön\n"),
        ("a.csv", '"reference\n(German)",mt\nJa,Nein\nGut,Schön\n'),
        ("a.csv", "reference,mt\rJa,Nein\rGut,Schön"),
        ("a.tsv", "reference\tmt\r\r\nJa\tNein\r\r\nGut\tSchön\r\r\n"),
        ("a.jsonl", '{"version": 2}\n{"ref": "Ja", "mt": "Nein"}\n{"ref": "Gut", "mt": "Schön"}\n'),
    ],
    ids=[
        "trailing-separator",
        "padded",
        "notes-only",
        "group-row",
        "wrapped-name",
        "cr",
        "cr-crlf",
        "metadata",
    ],
)
def test_decorations_do_not_change_the_segments(read_test_set, write_file, name, content):
    test_set = read_test_set(write_file(name, content))
    assert (test_set.references, test_set.systems) == ([("Ja",), ("Gut",)], {name: ["Nein", "Schön"]})


def test_a_row_with_no_text_keeps_its_position_among_other_files(read_test_set, write_file):
    test_set = read_test_set(write_file("a.csv", "id,mt\n1,a\n2,\n3,c\n"), write_file("r.txt", "p\nq\nr\n"))
    assert test_set.systems == {"a.csv": ["a", "", "c"]}


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("remark-outside-table/below.xlsx", "row 9: .* stands alone"),
        ("stray-quote/stray.csv", "line 2: a quotation mark joins lines 2 to 4"),
        ("stray-quote/stray.tsv", "line 3: a quotation mark joins lines 3 to 4"),
        ("unquoted-comma/shifted.csv", "line 3: 5 cells"),
    ],
)
def test_an_ambiguous_row_is_named(read_test_set, faults, path, message):
    with pytest.raises(InputError, match=message):
        read_test_set(faults / path)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("s,r,h\n,,\nChecked on Monday,,\nby Anna,,\n", "line 4: 'Checked on Monday' stands alone"),
        ("s,r,h\n,,\nChecked by,Anna,\n", "line 4: 'Checked by' stands alone"),
        ("s,r,h\n,,\nLegend,,\n,,\n,,,,beside\n", "line 4: 'Legend' stands alone"),
        ('s, "open, h\nt, 24", g\n', "joins lines 2 to 3"),
        ('s,"a, b","open\n\nt,q,24"\n', "joins lines 2 to 4"),
    ],
)
def test_other_forms_of_ambiguous_rows(read_test_set, write_file, rows, message):
    with pytest.raises(InputError, match=message):
        read_test_set(write_file("a.csv", "src,ref,mt\n" + rows))


def test_an_ambiguous_line_break_among_certain_ones_is_accepted_and_reported(read_test_set, write_file):
    rows = [["s", "r", "Dear Anna\nyes, no, maybe"], ["t", "q", "two\nlines"]]
    csv.writer(text := io.StringIO()).writerows([["src", "ref", "mt"], *rows])
    test_set = read_test_set(write_file("a.csv", text.getvalue()))
    assert test_set.systems == {"a.csv": [row[2] for row in rows]}
    assert test_set.notices[0].details["multiline_rows"] == [2]


@pytest.mark.parametrize(
    "row",
    [
        "Average score,,,2.5",
        "Total (2 rows),,,5",
        "TOTAL:,,,5 pts",
        "Avg,,,#DIV/0!",
        "\ufeffsrc,ref,mt,score",
    ],
)
def test_other_forms_of_totals_and_repeated_headers(read_test_set, write_file, row):
    assert read_test_set(write_file("a.csv", f"src,ref,mt,score\ns,r,h,2\nt,q,g,3\n{row}")).sources == [
        "s",
        "t",
    ]


@pytest.mark.parametrize("name", ["id", "max length"])
def test_an_identifier_or_limit_does_not_make_a_string_a_total(read_test_set, write_file, name):
    test_set = read_test_set(write_file("a.csv", f"src,ref,mt,{name}\ns,r,h,10\nTotal,,,11\n"))
    assert test_set.sources == ["s", "Total"]


def test_metadata_as_wide_as_the_header_is_a_title(read_test_set, write_file):
    path = write_file("a.csv", "Source: English,Target: German,Date: today\nsrc,ref,mt\ns,r,h\n")
    assert read_test_set(path).sources == ["s"]


@pytest.mark.parametrize(
    "top",
    [
        "Acme,Manual,German\nAnn,Draft,Internal\nsrc,ref,mt",
        "Project,Acme,Manual\nPrepared by,Ann,Berlin\nSource,Reference,Translation",
        "Acme,Manual,2026-03-01\nAnn,Draft,Internal\nSource,Reference,Translation",
        "Review,Review,Review\nGerman,German,German\nSource,Reference,Translation",
    ],
)
def test_two_titles_as_wide_as_the_header(read_test_set, write_file, top):
    test_set = read_test_set(write_file("a.csv", f"{top}\ns,r,h\n"))
    assert (test_set.sources, test_set.notices[0].details["header_line"]) == (["s"], 3)


@pytest.mark.parametrize(
    "rows",
    ["Mean,,,3.5\nStd. dev.,,,0.5", "Mean BLEU,,,31.2", "Mean,1,2.5,3", "Median,,,2\n\n,,Overall mean,2.5"],
)
def test_statistics_below_a_blank_row_are_skipped(read_test_set, write_file, rows):
    test_set = read_test_set(
        write_file("a.csv", f"src,ref,mt,score\ns,r,h,2\nMean,Mittel,Mitte,3\n,,,\n{rows}\n")
    )
    assert test_set.sources == ["s", "Mean"]


def test_a_remark_in_a_label_column_of_aligned_tables_is_skipped(read_test_set, write_file):
    paths = [write_file(f"{name}.csv", f"id,{name}\n1,a\n2,\n,\nSent on Monday,\n") for name in ("mt", "ref")]
    assert read_test_set(*paths).systems == {"mt.csv": ["a", ""]}


@pytest.mark.parametrize("column", range(3))
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_quoted_line_break_in_prose_with_commas(read_test_set, write_file, column, quoting):
    row = ["s", "r", "h"]
    row[column] = "Dear Anna, Ben, and Tom,\nyes, no, maybe"
    csv.writer(text := io.StringIO(), quoting=quoting).writerows([["src", "ref", "mt"], row])
    test_set = read_test_set(write_file("a.csv", text.getvalue()))
    assert [*test_set.sources, *test_set.references[0], *test_set.systems["a.csv"]] == row


def test_a_shift_into_blank_columns_is_named(read_test_set, write_file):
    with pytest.raises(InputError, match="line 3: 6 cells"):
        read_test_set(write_file("a.csv", "src,ref,mt,notes,status\ns,r,h,,\nYes, please,r,h,,\n"))


@pytest.mark.parametrize(
    ("name", "role"),
    [
        *((name, "label") for name in ("Post-edited text", "Post-edit (German)", "MTPE", "Back translation")),
        *((name, "hypothesis") for name in ("Semantic MT", "Voice model", "Microsoft Translator")),
    ],
)
def test_system_names(read_test_set, write_file, name, role):
    test_set = read_test_set(write_file("a.csv", f"src,ref,Ours,{name}\ns,r,h,g\n"))
    assert get_roles(test_set.notices[0])[name] == role


@pytest.mark.parametrize(
    "name",
    [
        "order total",
        "Sort order",
        "sequence_length",
        "voice_minutes",
        "parameters",
        "gender",
        "property_value",
    ],
)
def test_a_name_that_resembles_a_criterion_is_not_a_score(write_file, name):
    with pytest.raises(InputError, match="no human scores"):
        read_judgements([write_file("a.csv", f"mt,{name}\na,1\n")])


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Word order,Semantic correctness,order total", 1.5),
        ("gender,tense,voice,sequence,Proper nouns (0 to 4)", 3),
        ("gender,tense,voice,phrase order,order", 2.5),
    ],
)
def test_ambiguous_criteria(write_file, header, expected):
    path = write_file("a.csv", f"mt,{header}\na,{'1,2,3,4,5'[: 2 * header.count(',') + 1]}\n")
    assert read_judgements([path])["score"].to_list() == [expected]
