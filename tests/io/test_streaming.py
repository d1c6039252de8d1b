"""Results do not depend on the sizes of batches, partitions and chunks, and memory follows those sizes."""

import json
import random
import tracemalloc

import polars as pl
import pytest

from mtgauge import InputError
from mtgauge.io import aligned, join, json_records, parquet, pivot, spool
from mtgauge.io.inputs import open_inputs
from mtgauge.io.judgements import read_judgements
from mtgauge.io.layout import rows


@pytest.fixture
def set_batch_bytes(monkeypatch):
    def set_batch_bytes(byte_count):
        for module in (rows, json_records, parquet):
            monkeypatch.setattr(module, "BATCH_BYTES", byte_count)
        monkeypatch.setattr(spool, "_MAX_MEMORY_BYTES", byte_count)
        monkeypatch.setattr(pivot, "_GATHER_BYTES", 4 * byte_count)
        monkeypatch.setattr(aligned, "CHUNK_CHARACTERS", byte_count // 5)

    return set_batch_bytes


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "parquet"])
def test_a_shuffled_table_is_joined_across_batches(tmp_path, monkeypatch, set_batch_bytes, extension):
    set_batch_bytes(5000)
    monkeypatch.setattr(join, "_PARTITION_ROWS", 200)
    records = [
        {
            "system": system,
            "src": f"s{number}",
            "ref": f"r{number}",
            "mt": f'{system}\n"{number}"',
            "doc": f"d{number // 9}",
        }
        for number in range(250)
        for system in "AB"
    ][1:]
    random.Random(0).shuffle(records)
    frame, path = pl.DataFrame(records), tmp_path / f"a.{extension}"
    if extension in ("csv", "tsv"):
        frame.write_csv(path, separator="," if extension == "csv" else "\t")
    else:
        (frame.write_ndjson if extension == "jsonl" else frame.write_parquet)(path)
    stream = open_inputs([str(path)])
    chunks = list(stream.iterate_chunks())
    actual = [
        row
        for chunk in chunks
        for row in zip(
            chunk.references, chunk.systems["A"], chunk.systems["B"], chunk.labels["doc"], strict=True
        )
    ]
    numbers = [name for name in dict.fromkeys(int(record["src"][1:]) for record in records) if name]
    assert actual == [
        ((f"r{number}",), f'A\n"{number}"', f'B\n"{number}"', f"d{number // 9}") for number in numbers
    ]
    assert (stream.size, len(chunks), chunks[0].notices[0].details["rows_used"]) == (249, 3, 498)


def test_fields_that_first_occur_in_a_late_batch(write_file, set_batch_bytes):
    set_batch_bytes(500)
    records = [{"mt": "a", "ref": "r", "score": 1}] * 300 + [{"mt": "b", "ref": ["p", "q"], "src": "s"}]
    path = write_file("a.jsonl", "\n".join(map(json.dumps, records)))
    first, *_, last = open_inputs([path]).iterate_chunks()
    assert (first.sources[0], first.references[0], first.reference_count) == ("", ("r",), 2)
    assert (last.sources[-1], last.references[-1]) == ("s", ("p", "q"))
    assert read_judgements([path]).select("source", "reference", "score").row(-1) == ("s", "p", None)


def test_an_error_in_the_last_batch_is_raised_before_scoring(write_file, set_batch_bytes):
    set_batch_bytes(500)
    with pytest.raises(InputError, match="line 302: 3 cells"):
        open_inputs([write_file("a.csv", "ref,mt\n" + "r,a\n" * 300 + "r,a,b\n")])


def test_a_table_is_never_held_whole(write_file, set_batch_bytes):
    set_batch_bytes(100_000)
    path = write_file("a.csv", "ref,mt\n" + f"{'r' * 500},{'a' * 500}\n" * 10_000)
    tracemalloc.start()
    try:
        assert sum(chunk.size for chunk in open_inputs([path]).iterate_chunks()) == 10_000
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


def test_one_row_with_many_references_does_not_widen_the_others(write_file, read_test_set):
    references = tuple(map(str, range(2500)))
    records = [{"mt": "a", "references": ["r"], "score": 1}] * 999
    records.append({"mt": "b", "references": references, "score": 2})
    path = write_file("a.jsonl", "\n".join(map(json.dumps, records)))
    assert read_test_set(path).references == [("r",)] * 999 + [references]
    frame = read_judgements([path])
    assert tuple(frame["other_references"][-1]) == references[1:]
    assert frame.estimated_size() < 200_000
