import gzip
import json

import pytest

from mtgauge.errors import MtgaugeError
from mtgauge.io.candidates import CandidateFiles
from mtgauge.io.options import ReadOptions

SOURCES = ["One | two.", "Three."]
POOLS = [["Eins | zwei.", "", "1, 2"], ["Drei.", "Drei!", ""]]
PLAIN = "".join(f"{text}\n" for pool in POOLS for text in pool)
NBEST = "".join(f"{i} ||| {text}  ||| LM0= -3.5 ||| -1.2\n" for i, pool in enumerate(POOLS) for text in pool)
ROWS = [(index, source, text) for index, source in enumerate(SOURCES) for text in POOLS[index]]


def format_records(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def read_pools(tmp_path):
    def read_pools(name, content, sources=None, pool_size=None, **options):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (source_path := tmp_path / "source.txt").write_text(sources or "")
        files = CandidateFiles([str(path)], sources and str(source_path), pool_size, ReadOptions(**options))
        pools = [(pool.source, list(pool.texts)) for pool in files.iterate_pools()]
        assert files.count_pools() == len(pools)
        return pools

    return read_pools


@pytest.mark.parametrize(
    ("name", "content", "pool_size"),
    [
        ("a.txt", PLAIN, 3),
        ("a.txt", PLAIN + "\n" * 2, 3),
        ("a.txt", PLAIN.replace("\n", "\r\n").encode("utf-16"), 3),
        ("a.gz", gzip.compress(PLAIN.encode("utf-8-sig")), 3),
        ("a.nbest", NBEST, None),
        ("a.txt", "\n" + NBEST.replace("\n", "\r\n\r\n"), 100),
        ("a.jsonl", format_records({"Hypotheses": pool} for pool in POOLS), None),
        ("a.jsonl", format_records({"id": index, "text": text} for index, _, text in ROWS), None),
        ("a.json", json.dumps(POOLS), None),
    ],
)
def test_candidates_with_a_source_file(read_pools, name, content, pool_size):
    assert read_pools(name, content, "\n".join(SOURCES) + "\n\n", pool_size) == list(
        zip(SOURCES, POOLS, strict=True)
    )


@pytest.mark.parametrize(
    ("records", "options"),
    [
        (
            [
                {"source": s, "candidates": [t or None for t in p]}
                for s, p in zip(SOURCES, POOLS, strict=True)
            ],
            {},
        ),
        (
            [
                {"src": s, "mt": "x", "outputs": [{"text": t, "score": 1} for t in p]}
                for s, p in zip(SOURCES, POOLS, strict=True)
            ],
            {},
        ),
        ([{"source": source, "hypothesis": text} for _, source, text in ROWS], {}),
        (
            [{"id": row, "source": source, "mt": text} for row, (_, source, text) in enumerate(ROWS)],
            {"pool_size": 3},
        ),
        (
            [{"en": source, "de": text} for _, source, text in ROWS],
            {"columns": ["source=en", "hypothesis=de"]},
        ),
    ],
)
def test_json_lines_with_sources(read_pools, records, options):
    assert read_pools("a.jsonl", format_records(records), **options) == list(zip(SOURCES, POOLS, strict=True))


def test_a_table_has_a_candidate_per_system(read_pools):
    assert read_pools("a.csv", "source,google,deepl\nOne,Eins,Ein\nTwo,Zwei,\n") == [
        ("One", ["Eins", "Ein"]),
        ("Two", ["Zwei", ""]),
    ]


def test_equal_sources_with_different_ids_stay_apart(read_pools):
    records = format_records({"id": index, "source": "Yes", "mt": "Ja"} for index in (1, 1, 2, 2))
    assert read_pools("a", records) == [("Yes", ["Ja", "Ja"])] * 2


def test_an_absent_nbest_id_keeps_later_sources_aligned(read_pools):
    assert read_pools("a", "0 ||| a\n2 ||| c\n", "A\nB\nC\n") == [("A", ["a"]), ("B", []), ("C", ["c"])]


def test_plain_text_is_not_interpreted(read_pools):
    assert read_pools("a", '{"a": 1}\n a\tb\u2028 \n', pool_size=2) == [(None, ['{"a": 1}', " a\tb\u2028 "])]
    assert read_pools("a", "0 ||| a\n", pool_size=1, format="text") == [(None, ["0 ||| a"])]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a", "", {}, "a is empty"),
        ("a.jsonl", "\n", {}, "is empty"),
        ("a", PLAIN, {}, "Give the number of candidates per source with -n"),
        ("a", PLAIN, {"pool_size": 0}, "-n cannot be 0"),
        ("a", PLAIN, {"pool_size": 4}, "has 6 lines, which is not a multiple of -n 4"),
        (
            "a",
            PLAIN,
            {"pool_size": 2, "sources": "A\nB\n"},
            "for 3 sources but .*source.txt has 2.*check -n 2",
        ),
        ("a", PLAIN, {"pool_size": 3, "sources": "A\nB\nC\n"}, "for 2 sources but .*source.txt has 3"),
        ("a", b"a\nb\xe4\n", {"pool_size": 2}, "line 2: this is not valid utf-8"),
        ("a", "1 ||| a\n2 ||| b\n", {}, "line 1: the id is 1, where 0 was expected"),
        ("a", "0 ||| a\n1 ||| b\n0 ||| c\n", {}, "line 3: the id is 0, where 2 was expected"),
        ("a", "0 ||| a\n999999999 ||| b\n", {}, "line 2: the id is 999999999"),
        ("a", "0 ||| a\nb\n", {}, "line 2: not a line of an n-best list"),
        pytest.param("a", "0 ||| a\n" * 4097, {}, "limit of 4,096", id="large-pool"),
        ("a", '{"de": "a"}\n', {}, "has no candidates, only 'de'"),
        ("a", '{"mt": "a"}\n', {}, "no source or id to group"),
        ("a", '{"mt": [["a"]]}\n', {}, "line 1: .* is not a text"),
        ("a", '{"mt": ["a"], "src": "\\ud83d"}\n', {}, "half of a surrogate pair"),
        ("a", '{"mt": ["a"]}\n"b"\n', {}, "line 2: not an object"),
        ("a", '{"mt": ["a"]}\n{"mt": \n', {}, "line 2: invalid JSON"),
        ("a", format_records({"id": i, "mt": "a"} for i in (1, 2, 1)), {}, "line 3: .* not consecutive"),
        ("a", format_records({"src": s, "mt": "a"} for s in "abab"), {}, "each source has one candidate"),
        (
            "a.jsonl",
            format_records({"src": s, "mt": "a"} for s in "aaab"),
            {"pool_size": 2},
            "line 3: this source",
        ),
        ("a.csv", "source,mt\nOne,Eins\n", {}, "which makes 1, not several"),
    ],
)
def test_bad_input_names_its_cause(read_pools, name, content, options, message):
    with pytest.raises(MtgaugeError, match=message):
        read_pools(name, content, **options)
