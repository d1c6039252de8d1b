from mtgauge.data.marks import Explanation, Mark
from mtgauge.io.lists import build_test_set
from mtgauge.metrics.base import ExplainingMetric, MeanMetric
from mtgauge.metrics.registry import MetricSpec
from mtgauge.report.explanations import list_worst_segments, render_explanations
from mtgauge.scoring import score_test_set


class MarkingMetric(MeanMetric, ExplainingMetric):
    def build_signature(self, config):
        return {}

    def compute_scores(self, segments):
        raise AssertionError("explaining must not score a second time")

    def explain_segments(self, segments):
        marks = (
            Mark("hypothesis", 0, 3, "minor", value=0.4),
            Mark("hypothesis", 4, 8, "major", value=2.0),
            Mark("reference", 10, 17, "untranslated"),
        )
        return [Explanation(0.25, 1, marks)]


def test_marks_are_shown_in_the_best_reference():
    test_set = build_test_set({"a": ["Der Hund"]}, [["Eine Katze", "Die Katze schläft"]])
    evaluation = score_test_set(
        test_set, [MetricSpec("marker", "marker", MarkingMetric(None), {})], explain=True
    )
    plain, coloured = (
        "".join(render_explanations(evaluation, list_worst_segments(evaluation), colour=colour))
        for colour in (False, True)
    )
    assert [" ".join(line.split()) for line in plain.splitlines()[:7]] == [
        "a, line 1",
        "reference Die Katze [schläft]",
        "hypothesis [Der] [Hund]",
        "marker 0.2500",
        "major Hund",
        "minor Der",
        "untranslated reference schläft",
    ]
    assert "\x1b[1;4;31mHund\x1b[0m" in coloured
