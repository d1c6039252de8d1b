import json

import pytest

from mtgauge import InputError
from mtgauge.io.judgements import read_judgements
from mtgauge.io.options import ReadOptions


@pytest.fixture
def write_directory(write_file, tmp_path):
    def write_directory(name, pair, systems=("A", "B"), is_jsonl=False):
        """Write two segments, with the references refA and refB also among the systems."""
        systems = [*systems, "refA", "refB"]
        files = {f"sources/{pair}": ("source", "s")}
        files |= {f"references/{pair}.{name}": ("target", name) for name in systems[-2:]}
        files |= {f"system-outputs/{pair}/{name}": ("hypothesis", name) for name in systems}
        for stem, (field, text) in files.items():
            lines = [
                json.dumps({field: f"{text}\n{number}"}) if is_jsonl else f"{text} {number}"
                for number in (1, 2)
            ]
            write_file(f"{name}/{stem}.{'jsonl' if is_jsonl else 'txt'}", "\n".join(lines))
        scores = "".join(f"{system} -1\n{system} -2\n" for system in systems)
        write_file(f"{name}/human-scores/{pair}.mqm.seg.score", scores)
        return tmp_path / name

    return write_directory


@pytest.mark.parametrize(
    ("name", "pair", "reference"),
    [("wmt21.tedtalks", "zh-en", "refB"), ("wmt23", "he-en", "refB"), ("wmt22", "zh-en", "refA")],
)
def test_the_reference_is_wmts_standard_one(write_directory, read_test_set, name, pair, reference):
    directory = write_directory(name, pair)
    assert set(read_judgements([directory])["reference"]) == {f"{reference} 1", f"{reference} 2"}
    test_set = read_test_set(directory)
    assert (test_set.reference_names, test_set.notices[0].details["references"]) == (
        (reference,),
        {pair: reference},
    )


def test_an_unknown_test_set_with_several_references_is_a_tie(write_directory):
    directory = write_directory("mine", "en-de")
    with pytest.raises(InputError, match="--column 'reference=refA'"):
        read_judgements([directory])
    assert read_judgements([directory], ReadOptions(columns=["reference=refB"]))["reference"][0] == "refB 1"


def test_outliers_are_scored_but_not_correlated(write_directory, read_test_set):
    directory = write_directory("wmt22", "en-de", ["A", "M2M100_1.2B-B4"])
    assert set(read_judgements([directory], notices=(notices := []))["system"]) == {"A", "refB"}
    assert (notices[0].details["rows_read"], notices[0].details["rows_used"]) == (6, 4)
    assert "M2M100_1.2B-B4" in notices[0].message
    assert list(read_test_set(directory).systems) == ["A", "M2M100_1.2B-B4", "refB"]


def test_the_json_lines_layout(write_directory, read_test_set):
    directory = write_directory("wmt22", "en-de", is_jsonl=True)
    rows = read_judgements([directory]).select("source", "reference", "hypothesis", "score").rows()
    assert rows[:2] == [("s\n1", "refA\n1", "A\n1", -1), ("s\n2", "refA\n2", "A\n2", -2)]
    (directory / "sources/en-de.jsonl").write_text('{"source": "s"}\n{"text": "t"}')
    with pytest.raises(InputError, match=r'en-de\.jsonl, line 2: .*"source"'):
        read_test_set(directory)


def test_a_missing_translation_is_not_text(write_directory, read_test_set):
    directory = write_directory("wmt22", "en-de")
    (directory / "system-outputs/en-de/A.txt").write_text("[No translation supplied]\na\n")
    assert read_judgements([directory]).filter(system="A")["hypothesis"].to_list() == ["a"]
    assert read_test_set(directory).systems["A"] == ["", "a"]
