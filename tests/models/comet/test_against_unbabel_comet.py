"""Real xlm-roberta-base checkpoints, written and scored by unbabel-comet. Each takes over a minute."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import mtgauge

PYTHON = os.environ.get("MTGAUGE_COMET_PYTHON")
PEER = Path(__file__).parents[3] / "benchmarks" / "speed" / "comet_peer.py"

pytestmark = pytest.mark.skipif(
    not PYTHON, reason="set MTGAUGE_COMET_PYTHON to a Python that has unbabel-comet"
)


def run_peer(*arguments):
    return subprocess.run([PYTHON, PEER, *arguments], check=True, stdout=subprocess.PIPE).stdout


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("RegressionMetric", {"layer_transformation": "sparsemax", "layer_norm": False}),
        ("ReferencelessRegression", {}),
        ("UnifiedMetric", {"input_segments": ["mt", "src"], "sent_layer": "mix", "word_layer": 12}),
    ],
)
def test_scores_equal_unbabel_comets(kind, settings, data, tmp_path):
    columns = {"source": "src", "hypothesis": "mt", "reference": "ref"}
    rows = [
        row
        for path in sorted((data / "test").glob("*.parquet"))
        if "wmt23" not in path.name
        for row in pl.read_parquet(path, columns=list(columns)).rename(columns).sample(4, seed=0).to_dicts()
    ]
    rows[0]["mt"] = ""
    rows[1]["mt"] = "<pad> ﬁne\u00a0 <mask> ½\t😀 <unk></s> "
    # COMET sorts rows by their source, so this one has a batch to itself and pads no other.
    rows.append({"src": "Far too long. " * 140, "mt": "Viel zu lang.", "ref": "Zu lang."})
    (tmp_path / "rows.json").write_text(json.dumps([rows]))
    run_peer(
        "write", tmp_path, kind, json.dumps({"pretrained_model": "FacebookAI/xlm-roberta-base", **settings})
    )
    expected = np.array(json.loads(run_peer("score", tmp_path, tmp_path / "rows.json"))[0]["scores"])

    sources, hypotheses, references = ([row[key] for row in rows] for key in columns.values())
    fp32_scores, int8_scores = (
        mtgauge.score(hypotheses, sources=sources, references=references, metrics=[name])[name].segments
        for name in (f"comet:model={tmp_path}", f"comet:model={tmp_path}:precision=int8")
    )
    error, correlation = np.abs(fp32_scores - expected).max(), np.corrcoef(int8_scores, expected)[0, 1]
    print(f"{kind}: deviation {expected.std():.3f}; fp32 largest difference {error:.1e}")
    print(f"int8 mean difference {np.abs(int8_scores - expected).mean():.4f}, correlation {correlation:.4f}")
    assert error < 1e-4 < expected.std() / 10
    assert correlation > 0.95
