import random

import pytest

from mtgauge.training.cross.corpora import CorrectTranslation
from mtgauge.training.cross.editor import Editor
from mtgauge.training.cross.synthetic import build_synthetic_groups


@pytest.fixture(scope="module")
def groups(examples):
    translations = []
    for language in ("de", "hi"):
        sources, references = (
            (examples / f"en-{language}" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
            for name in ("source", "reference")
        )
        pairs = zip(sources, references, strict=True)
        translations += [CorrectTranslation(text, source, text, "en", language) for source, text in pairs]
    generator = random.Random(0)
    return [group for _ in range(8) for group in build_synthetic_groups(translations, 100, generator)]


def test_a_group_is_a_correct_translation_and_distinct_perturbed_ones(groups):
    for correct, *perturbed in (group.examples for group in groups):
        assert correct.target == 0
        for example in perturbed:
            assert example.target >= 5
            assert (example.hypothesis, example.source) != (correct.hypothesis, correct.source)


def test_spans_cover_exactly_what_was_changed(groups):
    span_counts = {"hypothesis": 0, "reference": 0}
    for example in (example for group in groups for example in group.examples):
        hypothesis, reference = example.hypothesis, example.reference
        for span in example.spans.get("hypothesis", ()):
            assert reference.startswith(hypothesis[: span.start])
            assert reference.endswith(hypothesis[span.end :])
            span_counts["hypothesis"] += 1
        for span in example.spans.get("reference", ()):
            assert (reference[: span.start] + reference[span.end :]).split() == hypothesis.split()
            span_counts["reference"] += 1
    assert min(span_counts.values()) > 10


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Prices rose.", "Prices fell."),
        ("en", "It is ready.", "It is not ready."),
        ("en", "Mix 2 cups of rice with 5 cups.", "Mix 5 cups of rice with 2 cups."),
        ("de", "Er kommt nicht.", "Er kommt."),
        ("hi", "वह अंदर है।", "वह बाहर है।"),
        ("zh", "价格上升了。", "价格下降了。"),
    ],
)
def test_edits_reverse_the_meaning(language, text, expected):
    edits = Editor(language, [text], random.Random(0)).sample_edits(text, 9, keeps_fluency=True)
    assert expected in [edit.apply_to_text(text) for edit in edits]
