"""A new metric needs one class and one registry entry to work in every command."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

from mtgauge.cli import main
from mtgauge.metrics.base import MeanMetric
from mtgauge.metrics.registry import METRICS
from mtgauge.storage import get_cache_directory


class LengthGap(MeanMetric):
    """The difference in characters between the hypothesis and the source."""

    @dataclass(frozen=True)
    class Options:
        scale: float = 1.0
        verbose: bool = False

    unsigned_options = ("verbose",)
    signature_fields = ("unit",)
    required_inputs = ("sources",)
    higher_is_better = False

    def resolve_signature_values(self, config):
        return {"unit": "characters"}

    def load_models(self):
        (get_cache_directory() / "gap-model").touch()

    def compute_scores(self, segments):
        pairs = zip(segments.hypotheses, segments.sources, strict=True)
        return self.options.scale * np.array([abs(len(first) - len(second)) for first, second in pairs])


@pytest.fixture(autouse=True)
def registered_metric(monkeypatch, tmp_path):
    monkeypatch.setitem(METRICS, "gap", f"{__name__}:LengthGap")
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name, suffix in ("source", ""), ("near", "!"), ("far", "!!!"):
        (tmp_path / f"{name}.txt").write_text("".join(f"line {index}{suffix}\n" for index in range(60)))


def run_command(capsys, command):
    assert main([*command.split(), "-f", "json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_score_uses_the_options_and_accepts_the_signature(capsys):
    signature = "gap:scale=2.0:unit=characters"
    for metric in ("gap:scale=2:verbose=yes", signature):
        [system] = run_command(capsys, f"score far.txt -s source.txt -m {metric}")["systems"]
        assert (system["metrics"][metric]["score"], system["metrics"][metric]["signature"]) == (6, signature)


def test_score_names_the_required_input(capsys):
    assert main(["score", "far.txt", "-r", "near.txt", "-m", "gap"]) == 2
    assert "gap needs sources" in capsys.readouterr().err


def test_compare_tests_the_difference(capsys):
    [comparison] = run_command(capsys, "compare far.txt near.txt -s source.txt -m gap")["comparisons"]
    assert comparison["delta"] == -2
    assert comparison["p_value"] < 0.05


def test_meta_follows_the_direction_of_the_scale(capsys, tmp_path):
    rows = [f"line {index},line {index}{'!' * index},{10 - index}\n" for index in range(6)]
    (tmp_path / "ratings.csv").write_text("".join(["source,hypothesis,score\n", *rows]))
    [result] = run_command(capsys, "meta ratings.csv -m gap")["results"]
    assert result["kendall"] == pytest.approx(1)


def test_download_prepares_the_model(tmp_path):
    assert main(["download", "-m", "gap"]) == 0
    assert (tmp_path / "gap-model").exists()
