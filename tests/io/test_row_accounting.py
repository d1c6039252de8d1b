"""For generated tables, every row is scored or reported as skipped, or else an error names a line."""

import csv
import io
import json
import re

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mtgauge import InputError
from mtgauge.io.judgements import read_judgements

HEADER = ["source", "reference", "mt", "score"]
# Each segment has a unique source, so that the test can tell which rows were scored.
CELLS = st.sampled_from(
    [
        "a",
        "b c",
        "",
        "",
        '"open',
        '24"',
        'say "hi"',
        "x, y",
        "Source",
        "Reference",
        "Translation",
        "mt",
        "Total",
    ]
)
OTHER_ROWS = {
    "blank": ["", "", "", ""],
    "header": HEADER,
    "remark beside": ["", "", "", "", "", "checked by Anna"],
}
ROWS = st.lists(st.tuples(CELLS, CELLS) | st.sampled_from(list(OTHER_ROWS)), min_size=1, max_size=8)
TITLES = st.sampled_from([[], [["Translation"]], [["Source:", "CRM"], []]])
FOOTERS = st.sampled_from([[], [["Average", "", "", "2.5"]], [[], ["Sent on Monday"]]])


def build_table(title, rows, footer):
    """Return all rows, and the segments by their 1-based row number."""
    table, segments = [*title, HEADER], {}
    for row in [*rows, ("r", "h")]:
        if row in OTHER_ROWS:
            table.append(OTHER_ROWS[row])
        else:
            table.append([f"s{len(table)}", *row, "1"])
            segments[len(table)] = table[-1][:3]
    return [*table, *footer], segments


def format_table(table, style):
    if style.startswith("unquoted"):
        return "\n".join(map(("\t" if style.endswith("tsv") else ",").join, table))
    csv.writer(text := io.StringIO(), delimiter="\t" if style.endswith("tsv") else ";").writerows(table)
    return text.getvalue()


def assert_rows_add_up(notices, row_numbers, scored_numbers):
    details = next((notice.details for notice in notices if notice.kind == "layout"), None)
    skipped_numbers = (
        [line for entry in details["skipped_rows"] for line in entry["lines"]] if details else []
    )
    assert sorted([*scored_numbers, *skipped_numbers]) == row_numbers
    if details:
        assert (details["rows_read"], details["rows_used"]) == (len(row_numbers), len(scored_numbers))


@pytest.mark.parametrize("style", ["quoted.csv", "quoted.tsv", "unquoted.csv", "unquoted.tsv", "a.xlsx"])
@settings(max_examples=30)
@example(title=[], rows=[('"open', '24"')], footer=[])
@given(title=TITLES, rows=ROWS, footer=FOOTERS)
def test_grids(tmp_path_factory, read_test_set, build_workbook, style, title, rows, footer):
    table, segments = build_table(title, rows, footer)
    path = tmp_path_factory.getbasetemp() / style
    path.write_bytes(build_workbook(A=table) if style == "a.xlsx" else format_table(table, style).encode())
    patterns = {"unquoted.csv": '"open|x, y', "unquoted.tsv": """'"open', '24"'"""}
    is_malformed = style in patterns and re.search(patterns[style], str(rows))
    try:
        test_set = read_test_set(path)
    except InputError as error:
        assert re.search(r"(line|row) \d+: ", str(error))
        assert is_malformed or len(footer) == 2
        return
    [hypotheses] = test_set.systems.values()
    actual = [[s, *r, h] for s, r, h in zip(test_set.sources, test_set.references, hypotheses, strict=True)]
    assert test_set.sources == [source for source, _, _ in segments.values()]
    assert actual == list(segments.values())
    row_numbers = [number for number in range(1, len(table) + 1) if number != len(title) + 1]
    assert_rows_add_up(test_set.notices, row_numbers, list(segments))
    judgements = read_judgements([path], notices=(notices := []))
    assert judgements["source"].to_list() == test_set.sources
    assert_rows_add_up(notices, row_numbers, list(segments))


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("AB"),
            st.integers(1, 4),
            st.sampled_from(["de", "de", "hi"]),
            st.sampled_from("xy"),
            CELLS,
        )
    )
)
def test_joined_records(tmp_path_factory, read_test_set, extension, rows):
    rows = [("A", 0, "de", "x", "a"), ("B", 0, "de", "x", "b"), *rows]
    references = {segment: cell for _, segment, _, _, cell in rows}
    records = [
        {
            "system": system,
            "segment": segment,
            "lp": pair,
            "rater": rater,
            "ref": references[segment],
            "mt": f"{system}{segment}",
        }
        for system, segment, pair, rater, _ in rows
    ]
    path = tmp_path_factory.getbasetemp() / f"a.{extension}"
    if extension == "jsonl":
        path.write_text("\n".join(map(json.dumps, records)))
    else:
        pl.DataFrame(records).write_parquet(path)
    test_set = read_test_set(path, lang="de")
    keys = [record["mt"] if record["lp"] == "de" else None for record in records]
    scored_numbers = [keys.index(text) + 1 for texts in test_set.systems.values() for text in texts]
    assert test_set.size == sum(f"A{number}" in keys and f"B{number}" in keys for number in range(5))
    assert_rows_add_up(test_set.notices, list(range(1, len(rows) + 1)), scored_numbers)


def assert_counts_add_up(notices, row_count, used_count):
    details = next((notice.details for notice in notices if notice.kind == "layout"), None)
    assert (
        used_count + sum(entry["count"] for entry in (details["skipped_rows"] if details else ()))
        == row_count
    )
    if details:
        assert (details["rows_read"], details["rows_used"]) == (row_count, used_count)


GETTEXT_HEADER = "Project-Id-Version: shop Content-Type: text/plain; charset=UTF-8"
UNIT_TEMPLATES = {
    "1.xlf": (
        '<xliff version="1.2"><file><body>{}</body></file></xliff>',
        '<trans-unit id="1"><source>{0}</source><target>{1}</target></trans-unit>',
        '<trans-unit id="1" translate="no"><source>{0}</source></trans-unit>',
    ),
    "2.xlf": (
        '<xliff version="2.0"><file>{}</file></xliff>',
        '<unit id="1"><segment><source>{0}</source><target>{1}</target></segment></unit>',
        '<unit id="1"><segment><source> </source></segment></unit>',
    ),
    "a.tmx": (
        '<tmx><header srclang="en"/><body>{}</body></tmx>',
        '<tu><tuv xml:lang="en"><seg>{0}</seg></tuv><tuv xml:lang="de"><seg>{1}</seg></tuv></tu>',
        '<tu><tuv xml:lang="en"><seg>{0}</seg></tuv></tu>',
    ),
}


@pytest.mark.parametrize("name", UNIT_TEMPLATES)
@settings(max_examples=20)
@example(targets=[GETTEXT_HEADER, None])
@given(targets=st.lists(CELLS | st.sampled_from([GETTEXT_HEADER, None]), max_size=6))
def test_translation_units(tmp_path_factory, read_test_set, name, targets):
    document, unit, skipped_unit = UNIT_TEMPLATES[name]
    by_line = dict(enumerate([*targets, "h"], 1))
    units = (
        (skipped_unit if text is None else unit).format(f"s{line}", text) for line, text in by_line.items()
    )
    (path := tmp_path_factory.getbasetemp() / name).write_text(document.format("\n".join(units)))
    test_set = read_test_set(path)
    expected = {line: text for line, text in by_line.items() if text not in (None, GETTEXT_HEADER)}
    assert test_set.systems == {name: list(expected.values())}
    assert_rows_add_up(test_set.notices, list(by_line), list(expected))


@settings(max_examples=20)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["", "A", "B", "AB"])), max_size=5))
def test_wmt_documents(tmp_path_factory, read_test_set, documents):
    documents = [(True, "AB"), *documents]
    elements = (
        f'<doc id="{index}"><src lang="en"><seg id="1">s{index}</seg></src>'
        + '<ref lang="de"><seg id="1">r</seg></ref>' * has_reference
        + "".join(f'<hyp lang="de" system="{system}"><seg id="1">h</seg></hyp>' for system in systems)
        + "</doc>"
        for index, (has_reference, systems) in enumerate(documents)
    )
    (path := tmp_path_factory.getbasetemp() / "a.xml").write_text(f"<dataset>{''.join(elements)}</dataset>")
    test_set = read_test_set(path)
    expected = [f"s{index}" for index, document in enumerate(documents) if document == (True, "AB")]
    assert test_set.sources == expected
    assert_counts_add_up(
        test_set.notices, sum(len(systems) or 1 for _, systems in documents), 2 * len(expected)
    )


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(["A", "B", "refA"]), st.integers(1, 3), st.sampled_from("xy"))))
def test_mqm_errors(tmp_path_factory, read_test_set, errors):
    errors = [("A", 0, "x"), ("B", 0, "x"), ("refA", 0, "x"), *errors]
    rows = [
        [system, str(segment), rater, f"{system}{segment}", "Style", "Minor"]
        for system, segment, rater in errors
    ]
    header = ["system", "seg_id", "rater", "target", "category", "severity"]
    (path := tmp_path_factory.getbasetemp() / "mqm.tsv").write_text(
        format_table([header, *rows], "unquoted.tsv")
    )
    lines = {line: row[3] for line, row in enumerate(rows, 2)}
    test_set = read_test_set(path)
    scored_lines = [
        list(lines.values()).index(text) + 2 for texts in test_set.systems.values() for text in texts
    ]
    assert len(test_set.references) == sum(
        {f"A{number}", f"B{number}"} <= set(lines.values()) for number in range(4)
    )
    assert_rows_add_up(test_set.notices, list(lines), scored_lines)
    # Each error costs 1, so the raters' scores count the rows that were used.
    ratings = read_judgements([path], notices=(notices := []), by_rater=True)
    assert_counts_add_up(notices, len(rows), -ratings["score"].sum())


@settings(max_examples=20)
@given(st.lists(st.lists(st.sampled_from(["h", "", None]), min_size=2, max_size=2), max_size=4))
def test_mtme_directories(tmp_path_factory, read_test_set, lines):
    lines, directory = [["h", "h"], *lines], tmp_path_factory.mktemp("mtme")
    files = {"sources/en-de.txt": ["s"] * len(lines), "references/en-de.refA.txt": ["r"] * len(lines)}
    for system, texts in zip("AB", zip(*lines, strict=True), strict=True):
        files[f"system-outputs/en-de/{system}.jsonl"] = [json.dumps({"hypothesis": text}) for text in texts]
    files["human-scores/en-de.mqm.seg.score"] = [f"{system} 1" for system in "AB" for _ in lines]
    for name, texts in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("\n".join(texts))
    judgements = read_judgements([directory], notices=(notices := []))
    assert len(judgements) == sum(text is not None for line in lines for text in line)
    assert_counts_add_up(notices, 2 * len(lines), len(judgements))
    test_set = read_test_set(directory)
    assert_counts_add_up(test_set.notices, 2 * len(lines), sum(map(len, test_set.systems.values())))
