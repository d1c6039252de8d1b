import shutil
import subprocess
import sys

import pytest

import mtgauge
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.metrics.registry import load_metric
from mtgauge.models.comet.model import Model
from mtgauge.storage import get_cache_directory

SOURCE, REFERENCE = "the cat sat on a mat", "die Katze saß auf der Matte"
ROWS = [
    ("die Katze saß", SOURCE, REFERENCE),
    ("der Hund saß auf der Matte", SOURCE, REFERENCE),
    ("", SOURCE, REFERENCE),
    (SOURCE, SOURCE, REFERENCE),
    ("<pad> die Maus <pad> saß </s>", "", "die Katze"),
    ("die Katze " * 11 + "Hund", "a cat", "die Katze"),
    ("die Katze " * 6, "the cat " * 5, "die Katze"),
    ("die Katze saß", "the cat", "die Katze saß"),
    ("Hund", "Hund", "Hund"),
]
HYPOTHESES, SOURCES, REFERENCES = map(list, zip(*ROWS, strict=True))
KIWI = {"input_segments": ["mt", "src"], "layer_transformation": "sparsemax", "layer_norm": False}


def score_rows(name, hypotheses=HYPOTHESES, sources=SOURCES, references=REFERENCES):
    return mtgauge.score(hypotheses, sources=sources, references=references, metrics=[name])[name]


@pytest.mark.parametrize(
    ("kind", "settings", "text_count"),
    [
        ("regression_metric", {}, 3),
        ("regression_metric", {"layer_transformation": "sparsemax", "layer_norm": False}, 3),
        ("regression_metric", {"pool": "max", "layer": 2, "final_activation": "Sigmoid"}, 3),
        ("regression_metric", {"pool": "default"}, 3),
        ("referenceless_regression_metric", {"pool": "cls"}, 2),
        ("unified_metric", KIWI, 2),
        ("unified_metric", {**KIWI, "yaml_only": {"layer_transformation": "sparsemax_patch"}}, 2),
        ("unified_metric", {"layer_transformation": "softmax"}, 3),
    ],
)
def test_scores_equal_those_of_the_same_network_in_pytorch(kind, settings, text_count, tiny):
    model = tiny(kind, **settings)
    expected = [model.score(*row[:text_count]) for row in ROWS]
    assert list(score_rows(model.name).segments) == pytest.approx(expected, abs=2e-6)
    assert max(expected) - min(expected) > 1e-3


def test_a_unified_model_reads_the_available_inputs(tiny):
    model = tiny("unified_metric", layer_transformation="softmax")
    for absent_input, others, inputs in (("sources", REFERENCES, "ref"), ("references", SOURCES, "src")):
        result = score_rows(model.name, **{absent_input: None})
        assert list(result.segments) == pytest.approx(
            list(map(model.score, HYPOTHESES, others, strict=True)), abs=2e-6
        )
        assert f"inputs={inputs}" in result.signature.split(":")


def test_a_missing_input_is_named(tiny):
    name = tiny().name
    for absent_input in ("sources", "references"):
        with pytest.raises(mtgauge.MtgaugeError, match=absent_input):
            score_rows(name, **{absent_input: None})


def test_several_references_are_averaged(tiny):
    model = tiny()
    result = score_rows(model.name, ["die Katze", "Hund"], [SOURCE] * 2, [[REFERENCE, "Hund"], [REFERENCE]])
    first = (model.score("die Katze", SOURCE, REFERENCE) + model.score("die Katze", SOURCE, "Hund")) / 2
    assert list(result.segments) == pytest.approx([first, model.score("Hund", SOURCE, REFERENCE)], abs=2e-6)


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_a_score_does_not_depend_on_its_batch(precision, tiny):
    name = f"{tiny().name}:precision={precision}"
    unbatched = [score_rows(name, *([text] for text in row)).score for row in ROWS[:3]]
    assert list(score_rows(name, HYPOTHESES * 60, SOURCES * 60, REFERENCES * 60).segments)[-9:-6] == unbatched


def test_int8_is_close_and_shows_in_the_signature(tiny):
    name = tiny().name
    fp32_result, int8_result = score_rows(name), score_rows(f"{name}:precision=int8")
    assert list(int8_result.segments) == pytest.approx(list(fp32_result.segments), abs=0.01)
    assert list(int8_result.segments) != list(fp32_result.segments)
    assert "precision=fp32" in fp32_result.signature
    assert score_rows(int8_result.signature).score == int8_result.score


def test_new_weights_at_the_same_path_change_the_signature(tiny):
    model = tiny()
    before = score_rows(model.name)
    model.tensors["estimator.ff.6.bias"] += 1
    model.save_checkpoint()
    assert score_rows(model.name).score == pytest.approx(before.score + 1)
    with pytest.raises(mtgauge.OptionError, match="weights is"):
        score_rows(before.signature)


@pytest.mark.parametrize(
    ("kind", "settings", "truncated_lines"),
    [("regression_metric", {}, (6,)), ("unified_metric", KIWI, (6, 7))],
)
def test_notices_list_the_lines_with_unreliable_scores(kind, settings, truncated_lines, tiny):
    segments = Segments(HYPOTHESES, list(zip(REFERENCES)), SOURCES, ScoringConfig(has_sources=True))
    metric = load_metric(tiny(kind, **settings).name).metric
    notices = metric.find_notices(segments, metric.compute_statistics(segments))
    assert {notice.kind: notice.lines for notice in notices} == {
        "comet-empty": (3,),
        "comet-copy": (4,),
        "comet-cut": truncated_lines,
    }


def test_pytorch_is_needed_only_to_export_a_graph_that_is_not_shipped(tiny, tmp_path, monkeypatch):
    script = (
        "import sys; sys.modules['torch'] = None; import mtgauge; name = sys.argv[1]; "
        "print(mtgauge.score(['Hund'], sources=['cat'], references=['Katze'], metrics=[name])[name].score)"
    )
    name = f"{tiny().name}:precision=int8"
    expected = score_rows(name, ["Hund"], ["cat"], ["Katze"]).score

    def run_without_pytorch():
        return subprocess.run([sys.executable, "-c", script, name], capture_output=True, text=True)

    for directory in (get_cache_directory() / "encoders").glob("comet-*/"):
        shutil.rmtree(directory)
    assert float(run_without_pytorch().stdout) == expected
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "empty"))
    assert "pip install '.[train]'" in run_without_pytorch().stderr


def test_mbr_encodes_each_text_once(tiny, monkeypatch):
    model, pool = tiny(), ["die Katze saß", "der Hund saß auf der Matte", "die Katze", "die Katze"]
    metric, encoded_counts, embed_batch = mtgauge.load(model.name), [], Model._embed_batch
    monkeypatch.setattr(
        Model, "_embed_batch", lambda self, ids: encoded_counts.append(len(ids)) or embed_batch(self, ids)
    )
    expected = [sum(model.score(text, SOURCE, other) for other in pool) / len(pool) for text in pool]
    assert mtgauge.rerank([pool], [SOURCE], metric=metric, mbr=True).scores[0] == pytest.approx(
        expected, abs=1e-5
    )
    assert sum(encoded_counts) == 4


def test_a_referenceless_model_reranks_but_cannot_do_mbr(tiny):
    model, pool = tiny("unified_metric", **KIWI), ["die Katze saß", "der Hund"]
    expected = [model.score(text, SOURCE) for text in pool]
    assert mtgauge.rerank([pool], [SOURCE], metric=model.name).scores[0] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(mtgauge.OptionError, match="cannot do MBR"):
        mtgauge.rerank([pool], [SOURCE], metric=model.name, mbr=True)
