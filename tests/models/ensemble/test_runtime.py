"""The default model, against its members' own scores."""

import numpy as np
import pytest

import mtgauge
from mtgauge.models.aligned import runtime as aligned_runtime
from mtgauge.models.cross import windows
from mtgauge.models.directory import open_model_directory
from mtgauge.models.ensemble import runtime

SOURCE = "The train to Berlin leaves in the morning."
REFERENCE = "Der Zug nach Berlin fährt am Morgen ab."
METRICS = ("mre", "mre:model=aligned", "mre:model=fast")


@pytest.mark.parametrize("references", [[REFERENCE] * 2, None])
def test_the_log_penalty_is_the_weighted_mean_of_the_members(references):
    hypotheses = ["Der Zug nach Berlin geht morgens.", "Der Bus aus Paris kommt am Abend an."]
    result = mtgauge.score(hypotheses, references, [SOURCE] * 2, metrics=METRICS)
    ensemble, aligned, cross = (np.log(8 / result[key].segment_scores - 7) for key in METRICS)
    weight = open_model_directory().settings["cross_weight"]
    assert 0 < weight < 1
    assert ensemble == pytest.approx((1 - weight) * aligned + weight * cross)


def test_a_script_that_only_labse_reads_gets_the_aligned_members_score():
    result = mtgauge.score(["ང་སློབ་གྲྭར་འགྲོ་གི་ཡིན"], ["ང་ཁྲོམ་ལ་འགྲོ་གི་ཡིན"], metrics=METRICS)
    assert "mre:model=fast" not in result
    assert result["mre"].score == pytest.approx(result["mre:model=aligned"].score)


def test_a_document_with_its_sentences_reversed_is_clearly_lower(examples):
    hypotheses, references = (
        (examples / "en-de" / f"{name}.txt").read_text(encoding="utf-8").splitlines()[:6]
        for name in ("system-a", "reference")
    )
    documents = [" ".join(hypotheses), " ".join(hypotheses[::-1])]
    intact, reversed_order = mtgauge.load("mre").score(documents, [" ".join(references)] * 2).segments
    assert reversed_order < intact - 0.1


def test_a_long_row_reaches_the_aligned_member_in_windows_with_marks_at_their_offsets(monkeypatch):
    reference = " ".join([REFERENCE] * 30)
    hypothesis = reference.removesuffix(REFERENCE) + REFERENCE.replace("Berlin", "Käsekuchen")
    monkeypatch.setattr(runtime, "_MAX_WHOLE_CHARACTERS", 1000)
    monkeypatch.setattr(windows, "MAX_TEXT_TOKENS", 100)
    lengths, mark_rows = [], aligned_runtime.Model.mark_rows

    def record_lengths(model, rows):
        lengths.extend(len(row.hypothesis) for row in rows)
        return mark_rows(model, rows)

    monkeypatch.setattr(aligned_runtime.Model, "mark_rows", record_lengths)
    [explanation] = mtgauge.load("mre").explain([hypothesis], [reference])
    assert max(lengths) < len(hypothesis) / 2
    assert sum(lengths) > len(hypothesis) - len(lengths)
    marks = [mark for mark in explanation.marks if mark.side == "hypothesis"]
    assert "Käsekuchen" in [hypothesis[mark.start : mark.end] for mark in marks]
