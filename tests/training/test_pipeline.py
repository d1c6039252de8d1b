"""The export is loaded and evaluated before it is published, and no input is overwritten."""

import shutil

import numpy as np
import pytest

from mtgauge.cli import main
from mtgauge.errors import ModelError
from mtgauge.models.directory import open_model_directory
from mtgauge.training import export, scores

OVERRIDES = "training.epochs=1", "data.sample=16"


def test_the_result_and_the_manifest_report_the_export(train_toy_model, monkeypatch, tmp_path):
    def score_in_reverse(directory, rows):
        assert not (tmp_path / "model").exists()
        return np.append(np.nan, -rows["score"][1:])

    monkeypatch.setattr(export, "score_with_model", score_in_reverse)
    result, _ = train_toy_model(*OVERRIDES)
    row_count = result.before["toy-mqm.en-de"].rows - 1
    expected = {"rows": row_count, "kendall": -1, "pair_accuracy": 0}
    assert open_model_directory(tmp_path / "model").training["development"] == pytest.approx(expected)
    assert result.after["toy-mqm.en-de"].kendall == pytest.approx(-1)


@pytest.mark.parametrize(
    ("score_with_model", "message"),
    [
        (scores.score_with_model, r"has no encoder\.onnx"),  # The stubbed export writes no graph.
        (lambda directory, rows: np.full(len(rows), np.nan), "all scores .* are NaN"),
    ],
)
def test_an_unusable_export_is_not_published_and_the_checkpoint_remains(
    train_toy_model, monkeypatch, tmp_path, caplog, score_with_model, message
):
    with monkeypatch.context() as patch:
        patch.setattr(export, "score_with_model", score_with_model)
        with pytest.raises(ModelError, match=message):
            train_toy_model(*OVERRIDES)
    assert [path.name for path in tmp_path.glob("*model*")] == ["model.partial"]
    with caplog.at_level("INFO", "mtgauge"):
        train_toy_model(*OVERRIDES)
    assert "Resuming after step 2." in caplog.messages


@pytest.mark.parametrize("output_name", ["model", "model/aligned"])
def test_the_starting_model_is_not_overwritten(examples, tmp_path, capsys, output_name):
    original = open_model_directory("bundled")
    directory = shutil.copytree(original.path, tmp_path / "model")
    arguments = ["--data", examples / "judgements.csv", "--set", f"model.start={directory}"]
    arguments += ["--output", tmp_path / output_name]
    assert main(["train", *map(str, arguments), "--overwrite"]) == 2
    assert "holds the input" in capsys.readouterr().err
    assert open_model_directory(directory).digest == original.digest


def test_an_unwritable_output_is_rejected_before_the_data_is_read(recipe_file, tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["train", str(recipe_file), "--data", "absent.csv", "-o", str(tmp_path / "file/model")]) == 2
    assert "cannot be written" in capsys.readouterr().err
