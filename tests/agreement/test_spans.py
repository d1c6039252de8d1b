import json
import random
import re
import unicodedata

import polars as pl
import pytest

import mtgauge
from mtgauge.errors import InputError, OptionError
from mtgauge.io.judgements import read_judgements
from mtgauge.meta import measure
from mtgauge.scoring import execute_locally
from mtgauge.stats.resampling import Resampling

pytestmark = pytest.mark.filterwarnings("error")

# It marks the words that the reference lacks.
EXACT = "rekha:stemmer=none:vectors=none"
SPAN_STATISTICS = ("span_precision", "span_recall", "span_f1")
MQM_HEADER = "system\tdoc\tseg_id\trater\tsource\ttarget\tcategory\tseverity\treference\n"


def measure_spans(path, metric=EXACT, **options):
    frame = read_judgements([path], by_rater=options.get("by") == "rater")
    groups = measure(frame, metric, statistics="span*", **options).groups
    return [tuple(group.agreements[0].values[name] for name in SPAN_STATISTICS) for group in groups]


def compute_expected(correct, marked, erroneous):
    return pytest.approx((correct / marked, correct / erroneous, 2 * correct / (marked + erroneous)))


def write_mqm(path, reference, ratings):
    rows = (
        f"A\td\t1\t{rater}\tsource\t{target}\tAccuracy\t{severity}\t{reference}\n"
        for rater, target, severity in ratings
    )
    path.write_text(MQM_HEADER + "".join(rows), encoding="utf-8")
    return path


def build_row(hypothesis, reference, errors, **fields):
    offsets = [(hypothesis.index(error), hypothesis.index(error) + len(error)) for error in errors or ()]
    spans = [{"start": start, "end": end, "severity": "Major"} for start, end in offsets]
    texts = {"hypothesis": hypothesis, "reference": reference}
    return texts | {"score": -len(spans), "spans": None if errors is None else spans} | fields


def write_rows(path, rows):
    if path.suffix == ".parquet":
        pl.from_dicts(rows).write_parquet(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        cells = [
            [row["hypothesis"], row["reference"], str(row["score"]), json.dumps(row["spans"])] for row in rows
        ]
        lines = ["hypothesis\treference\tscore\tspans", *map("\t".join, cells)]
        path.write_text("\n".join(lines).replace("null", ""), encoding="utf-8")
    return path


@pytest.mark.parametrize("extension", [".parquet", ".jsonl", ".tsv"])
def test_offsets_refer_to_the_unnormalised_text(tmp_path, extension):
    decomposed = unicodedata.normalize("NFD", "   😀 Öl für Äpfel ist x y z")
    rows = [
        build_row(decomposed, "😀 Öl für Äpfel ist u v z", ["x", "z"]),
        build_row("a b c", "a b d", []),
        build_row("unknown spans", "count nowhere", None),
    ]
    assert measure_spans(write_rows(tmp_path / f"rows{extension}", rows)) == [compute_expected(1, 3, 2)]


def test_a_span_counts_for_every_word_that_it_overlaps(tmp_path):
    rows = [build_row("one four five, six", "one two three, six", ["ur f", ", "])]
    assert measure_spans(write_rows(tmp_path / "rows.jsonl", rows)) == [compute_expected(2, 2, 2)]


def test_each_character_is_a_word_in_scripts_without_spaces(tmp_path):
    rows = [build_row("我喜欢红色的iPhone手机", "我喜欢蓝色的iPhone手机", ["红色"])]
    assert measure_spans(write_rows(tmp_path / "rows.jsonl", rows)) == [compute_expected(1, 1, 2)]


def test_pooled_marks_are_divided_by_the_rater_count(tmp_path):
    rows = [build_row("a x y b", "a b", ["x", "x", "x y", "x", "b"], raters=3)]
    expected = compute_expected(1 + 1 / 3, 2, 1 + 2 / 3)
    assert measure_spans(write_rows(tmp_path / "rows.parquet", rows)) == [expected]


def test_mqm_spans_follow_each_raters_copy_and_are_averaged(tmp_path):
    ratings = [
        ("r1", "a x b y c", "No-error"),
        ("r2", "   a  x <v>b</v> y c", "Major"),
        ("r2", "a x <v>b y</v>  c", "Minor"),
        ("r3", "a <v>x</v>b y <v>c", "Minor"),
        ("r3", "<v>a</v> x b y c", "Neutral"),
    ]
    path = write_mqm(tmp_path / "mqm.tsv", "a b c", ratings)
    ((text, spans, rater_count),) = read_judgements([path]).select("hypothesis", "spans", "raters").rows()
    assert [text[span["start"] : span["end"]] for span in spans] == ["b", "b y", "x", "c"]
    assert rater_count == 3
    overall, _, second, _ = measure_spans(path, by="rater")
    assert [overall] == measure_spans(path) == [compute_expected(2 / 3, 2, 4 / 3)]
    assert second == compute_expected(1, 2, 2)


def test_a_table_with_a_row_per_rater_pools_spans_in_the_scored_copy(tmp_path):
    copies = {"r1": ("    a x b", ["b"]), "r2": ("a x b", ["x"]), "r3": ("a x b", None)}
    rows = [
        build_row(text, "a b", errors, rater=rater, system="A", segment=1)
        for rater, (text, errors) in copies.items()
    ]
    assert measure_spans(write_rows(tmp_path / "rows.jsonl", rows)) == [compute_expected(0.5, 1, 1)]


def test_tagged_words_survive_random_spacing(tmp_path):
    generator, words = random.Random(0), [f"w{index}" for index in range(12)]
    for _ in range(8):
        indices = generator.sample(range(len(words)), 4)
        ratings = [
            (
                f"r{tagged_index % 2}",
                "".join(
                    " " * generator.randint(1, 2) + (f"<v>{word}</v>" if index == tagged_index else word)
                    for index, word in enumerate(words)
                ),
                "Minor",
            )
            for tagged_index in indices
        ]
        frame = read_judgements([write_mqm(tmp_path / "mqm.tsv", "a", ratings)])
        ((text, spans),) = frame.select("hypothesis", "spans").rows()
        assert {text[span["start"] : span["end"]] for span in spans} == {words[index] for index in indices}


@pytest.mark.parametrize(
    "spans", [[{"start": 2, "end": 99}], [{"start": 2, "end": 1}], [{"start": 0}], [{"start": "x", "end": 1}]]
)
def test_invalid_spans_are_unknown_and_reported(tmp_path, spans):
    rows = [build_row("a x", "a b", ["x"]), build_row("c y", "c d", []) | {"spans": spans}]
    path, notices = write_rows(tmp_path / "rows.jsonl", rows), []
    read_judgements([path], notices=notices)
    assert [notice.details["lines"] for notice in notices if notice.kind == "invalid-spans"] == [[2]]
    assert measure_spans(path) == [compute_expected(1, 1, 1)]


def test_spans_are_a_default_with_intervals_where_a_metric_marks_words(tmp_path):
    rows = [build_row(f"a{index} x b", f"a{index} b", [["b"], ["x"]][index % 2]) for index in range(20)]
    frame = read_judgements([write_rows(tmp_path / "rows.jsonl", rows)])
    marking, other = measure(frame, [EXACT, "chrf"], resampling=Resampling(resamples=40)).groups[0].agreements
    low, high = marking.intervals["span_f1"]
    assert 0.2 < low < marking.values["span_f1"] == 0.5 < high < 0.8
    assert "span_f1" not in other.ranks
    assert "span_f1" not in measure(frame, "chrf").statistics
    with pytest.raises(OptionError, match="needs a metric that marks words"):
        measure(frame, "chrf", statistics="span_f1")
    with pytest.raises(InputError, match="needs error spans"):
        measure(frame.drop("spans"), EXACT, statistics="span_f1")


def test_mre_marks_against_a_plain_count_of_words(tmp_path):
    reference = "The train leaves at nine and arrives before noon."
    rows = [
        build_row("The banana leaves at ten and arrives before noon.", reference, ["banana", "ten"]),
        build_row("The train leaves at nine and explodes after noon.", reference, ["explodes after"]),
    ]
    explanations = mtgauge.load("mre").explain([row["hypothesis"] for row in rows], [reference] * 2)
    marked, erroneous = set(), set()
    for index, (row, explanation) in enumerate(zip(rows, explanations, strict=True)):
        for word in re.finditer(r"\w+", row["hypothesis"]):
            marks = [mark for mark in explanation.marks if mark.side == "hypothesis"]
            if any(mark.start < word.end() and word.start() < mark.end for mark in marks):
                marked.add((index, word.start()))
            if any(span["start"] <= word.start() < span["end"] for span in row["spans"]):
                erroneous.add((index, word.start()))
    expected = compute_expected(len(marked & erroneous), len(marked), len(erroneous))
    assert measure_spans(write_rows(tmp_path / "rows.jsonl", rows), "mre") == [expected]


def test_wmts_ratings_and_their_table_agree(data):
    paths = data / "formats/mqm_ted_ende.tsv", data / "train/wmt21ted-mqm.en-de.parquet"
    (actual,), (expected,) = (measure_spans(path, lang="en-de", where="doc=talk.3") for path in paths)
    assert actual == pytest.approx(expected)


def test_a_remote_executor_does_all_scoring_by_default(tmp_path):
    frame = read_judgements([write_rows(tmp_path / "rows.jsonl", [build_row("a x", "a b", ["x"])])])
    block_sizes = []

    def execute_remotely(metric_spec, blocks):
        block_sizes.extend(map(len, blocks))
        return execute_locally(metric_spec, blocks)

    assert "span_f1" not in measure(frame, EXACT, executor=execute_remotely).statistics
    assert block_sizes == [1]


def test_a_data_set_without_spans_has_no_span_statistics(tmp_path):
    (plain := tmp_path / "plain.csv").write_text("hypothesis,reference,score,spans\na x,a b,1,2-3\n")
    marked = write_rows(tmp_path / "rows.jsonl", [build_row("a x", "a b", ["x"])])
    result = measure(read_judgements([plain, marked]), EXACT, statistics="span_f1")
    assert [len(group.list_ranked("span_f1")) for group in result.groups] == [0, 1]
    assert "plain: span statistics leave out 1 row" in result.notices[0].message
