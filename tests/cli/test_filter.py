import bz2
import csv
import gzip
import io
import json
import lzma
import sys
from compression import zstd
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from mtgauge.cli import main

ROWS = [
    ("The museum is closed on Mondays.", "Das Museum ist montags geschlossen."),
    ("Do not take more than two tablets a day.", "Wir saßen am Ufer und sahen den Booten zu."),
    ('- "Prices have risen", she said.', '- "Die Preise sind gestiegen", sagte sie.'),
    ("=Please keep your ticket.", "=Please keep your ticket."),
]
KEPT_ROWS = ROWS[::2]


@pytest.fixture(autouse=True)
def change_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_filter(capsysbinary):
    def run_command(arguments, expected_status=0):
        assert main(["filter", "-l", "en-de", "--keep", "50%", *arguments.split()]) == expected_status
        return capsysbinary.readouterr()

    return run_command


def format_tsv(rows, terminator="\n"):
    return "".join("\t".join(row) + terminator for row in rows)


@pytest.mark.parametrize(
    ("preamble", "terminator", "encoding"),
    [("", "\n", "utf-8"), ("\ufeffen\tde\r\n", "\r\n", "utf-8"), ("\ufeff", "\r\n", "utf-16-le")],
)
def test_kept_rows_are_the_bytes_of_the_input(run_filter, preamble, terminator, encoding):
    Path("pairs.tsv").write_bytes((preamble + format_tsv(ROWS, terminator)).encode(encoding))
    stdout, stderr = run_filter("pairs.tsv")
    assert stdout == (preamble + format_tsv(KEPT_ROWS, terminator)).encode(encoding)
    assert b"kept 2 of 4 rows (50.0%). Dropped: score 1, untranslated 1." in stderr


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_inputs_and_outputs_may_be_compressed(run_filter, monkeypatch, suffix, module):
    content = io.BufferedReader(io.BytesIO(module.compress(format_tsv(ROWS).encode())))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(content))
    run_filter(f"- -o kept.tsv.{suffix} --dropped dropped.jsonl.{suffix}")
    assert module.decompress(Path(f"kept.tsv.{suffix}").read_bytes()).decode() == format_tsv(KEPT_ROWS)
    dropped_lines = module.decompress(Path(f"dropped.jsonl.{suffix}").read_bytes()).splitlines()
    assert [json.loads(line)["line"] for line in dropped_lines] == [2, 4]


def test_dropped_rows_have_their_line_and_reason(run_filter):
    Path("pairs.tsv").write_bytes(format_tsv(ROWS).encode() + b"caf\xe9\tKaffee\none\ttwo\tthree\n")
    run_filter("pairs.tsv --dropped dropped.tsv")
    rows = list(csv.reader(Path("dropped.tsv").read_text("utf-8").splitlines(), delimiter="\t"))
    assert rows == [
        ["line", "reason", "score", "source", "target"],
        ["4", "untranslated", "", "'=Please keep your ticket.", "'=Please keep your ticket."],
        ["5", "encoding", "", r"caf\udce9", "Kaffee"],
        ["6", "malformed", "", "one", r"two\tthree"],
    ]


def test_aligned_files_give_two_files_or_one_table(run_filter):
    for name, texts in zip(("a.en", "a.de"), zip(*ROWS, strict=True), strict=True):
        Path(name).write_text("\n".join(texts).replace("Museum ist", "Museum\tist"), "utf-8")
    run_filter("-s a.en -t a.de -o b.en -o b.de")
    sources, targets = (Path(name).read_text("utf-8").splitlines() for name in ("b.en", "b.de"))
    assert list(zip(sources, targets, strict=True)) == [
        (ROWS[0][0], "Das Museum\tist montags geschlossen."),
        ROWS[2],
    ]
    expected = f'{sources[0]}\t"{targets[0]}"\n' + format_tsv(ROWS[2:3])
    assert run_filter("-s a.en -t a.de").out.decode() == expected


def test_parquet_keeps_its_schema(run_filter):
    frame = pl.DataFrame(ROWS, ["en", "de"], orient="row").with_row_index()
    frame = frame.select("index", translation=pl.struct("en", "de"), day=date(2020, 1, 2), tags=[1, 2])
    frame.write_parquet("pairs.parquet")
    run_filter("pairs.parquet -o kept.parquet")
    assert pl.read_parquet("kept.parquet").equals(frame[::2])


def test_the_output_name_selects_another_format(run_filter):
    Path("pairs.tsv").write_text("en\tde\n" + format_tsv(ROWS), "utf-8")
    for name, read_frame in ("a.csv", pl.read_csv), ("a.jsonl", pl.read_ndjson), ("a.xlsx", pl.read_excel):
        run_filter(f"pairs.tsv -o {name}")
        assert read_frame(name).select("en", "de").rows() == KEPT_ROWS


def test_another_metric_can_score(run_filter):
    Path("pairs.tsv").write_text(format_tsv(ROWS), "utf-8")
    stdout, stderr = run_filter("pairs.tsv -m mre:model=fast")
    assert stdout.decode() == format_tsv(KEPT_ROWS)
    assert b"by mre:model=fast" in stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pairs.tsv -o pairs.tsv", "is one of the inputs"),
        ("pairs.tsv --dropped ./pairs.tsv", "is one of the inputs"),
        ("pairs.tsv -o a.tsv --dropped a.tsv", "cannot hold two results"),
        ("pairs.tsv -o a.en -o a.de", "give -o once"),
        ("pairs.tsv -o a.parquet", "only from an uncompressed Parquet file"),
        ("pairs.tsv -o a.tmx", "cannot write this format"),
        ("pairs.tsv -s pairs.tsv", "either one table"),
        ("-s pairs.tsv", "either one table"),
        ("cut.tsv.gz -o a.tsv", "damaged gzip file"),
    ],
)
def test_bad_arguments_write_nothing(run_filter, arguments, message):
    Path("pairs.tsv").write_text(format_tsv(ROWS), "utf-8")
    Path("cut.tsv.gz").write_bytes(gzip.compress(format_tsv(ROWS).encode())[:-9])
    assert message in run_filter(arguments, 2).err.decode()
    assert sorted(path.name for path in Path().iterdir()) == ["cut.tsv.gz", "pairs.tsv"]
    assert Path("pairs.tsv").read_text("utf-8") == format_tsv(ROWS)
