import os
import signal
import socket
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mtgauge.errors import InputError, ModelError
from mtgauge.models.directory import open_model_directory
from mtgauge.training.data import prepare_data
from mtgauge.training.joint import Learner
from mtgauge.training.pipeline import create_workspace, train_model

# The command line, with the ONNX export stubbed out, and a SIGKILL at the batch number in argv[1].
PROGRAM = """
import itertools, os, signal, sys, torch
from mtgauge.cli import main
from mtgauge.training import export, joint
joint._export_module = lambda module, example, axes, stem: torch.save(module.state_dict(), stem)
export.score_with_model = lambda model, rows: rows["score"].to_numpy()
compute_loss, calls = joint.Learner.compute_loss, itertools.count(1)
def compute_loss_or_kill(self, batch):
    if next(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    return compute_loss(self, batch)
joint.Learner.compute_loss = compute_loss_or_kill
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def judgements_path(toy_judgements, tmp_path):
    path = tmp_path / "toy-mqm.en-de.parquet"
    toy_judgements.drop("dataset", "doc").write_parquet(path)
    return path


@pytest.fixture
def start_training(recipe_file, judgements_path):
    def start_process(output_directory, overrides, killed_at=0, **environment):
        options = [recipe_file, "--data", judgements_path, "--output", output_directory]
        options += [f"--set={override}" for override in overrides]
        return subprocess.Popen(
            [sys.executable, "-c", PROGRAM, str(killed_at), "train", *options],
            env=os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""} | environment,
            stdout=subprocess.PIPE,
            text=True,
        )

    return start_process


@pytest.fixture(autouse=True)
def _use_one_thread():
    """As in the child processes, since the number of threads changes the order of sums."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(thread_count)


def test_a_killed_run_resumes_to_the_same_result(start_training, train_toy_model, tmp_path, caplog):
    overrides = ["training.epochs=3", "data.sample=80", "training.checkpoint_seconds=0"]
    assert start_training(tmp_path / "killed", overrides, killed_at=15).wait(300) == -signal.SIGKILL
    assert not (tmp_path / "killed").exists()
    with pytest.raises(InputError, match="unfinished run that differs in its seed"):
        train_toy_model(*overrides, "seed=1", name="killed")
    with caplog.at_level("INFO", "mtgauge"):
        result, weights = train_toy_model(*overrides, name="killed")
    assert "Resuming after step 14." in caplog.messages
    expected_result, expected_weights = train_toy_model(*overrides, name="uninterrupted")
    assert result == expected_result
    torch.testing.assert_close(weights, expected_weights, atol=0, rtol=0)


def test_two_processes_match_one(start_training, train_toy_model, tmp_path, load_weights_without_export):
    """Nine batches, so the last step leaves one process idle. Dropout is on."""
    overrides = ["training.epochs=2", "data.sample=68", "training.keep=last"]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = {
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
    }
    # The test owns the store, because PyTorch's default would listen on every interface.
    listener = socket.create_server(("127.0.0.1", port))
    store = torch.distributed.TCPStore(
        "127.0.0.1", port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    environment |= {"TORCHELASTIC_USE_AGENT_STORE": "True", "GLOO_SOCKET_IFNAME": loopback}
    processes = [
        start_training(
            tmp_path / "two", [*overrides, "training.accumulate=2"], RANK=rank, LOCAL_RANK=rank, **environment
        )
        for rank in "01"
    ]
    try:
        outputs = [process.communicate(timeout=400)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
        del store
    assert [process.returncode for process in processes] == [0, 0]
    assert "tau after" in outputs[0]
    assert not outputs[1]
    _, serial = train_toy_model(*overrides, "training.accumulate=4", "training.rate=6e-3", name="one")
    parallel = load_weights_without_export(tmp_path / "two")
    # Attention ignores the keys' bias, so Adam moves it by rounding noise alone.
    names = [name for name in serial if "key.bias" not in name]
    torch.testing.assert_close(
        {name: parallel[name] for name in names}, {name: serial[name] for name in names}, atol=1e-4, rtol=0
    )
    curves = (EventAccumulator(str(tmp_path / name / "curves")).Reload() for name in ("two", "one"))
    actual, expected = ([event.value for event in curve.Scalars("kendall/development")] for curve in curves)
    assert actual == pytest.approx(expected)


@pytest.fixture
def stub_predictions(monkeypatch):
    """Make each evaluation's predictions the human scores plus noise of the next level."""

    def install_stub(noise_levels, start_model=None, sign=1):
        remaining_levels, evaluated_weights = iter(noise_levels), []

        def predict_scores(self, rows):
            evaluated_weights.append(self.network.head.output.weight.clone())
            noise = next(remaining_levels) * np.random.default_rng(0).normal(size=len(rows))
            return sign * rows["score"].to_numpy() + noise

        monkeypatch.setattr(Learner, "predict_scores", predict_scores)
        monkeypatch.setattr(Learner, "start_model", start_model)
        return evaluated_weights

    return install_stub


def test_early_stopping_keeps_the_best_weights(train_toy_model, stub_predictions):
    evaluated_weights = stub_predictions([1, 20, 4, 10, 30])
    result, weights = train_toy_model("training.epochs=9", "training.patience=2", "data.sample=80")
    assert (result.best_step, result.step_count) == (20, 40)
    assert weights["head.output.weight"].equal(evaluated_weights[2])


@pytest.mark.parametrize(
    ("noise_levels", "export_sign", "expected_step"),
    [([1, 20, 4], 1, 0), ([20, 4, 1], -1, 0), ([20, 4, 1], 1, 20)],
)
def test_fine_tuning_keeps_the_starting_model_unless_both_network_and_export_improve(
    load_toy_recipe,
    toy_judgements,
    load_weights_without_export,
    stub_predictions,
    tmp_path,
    monkeypatch,
    noise_levels,
    export_sign,
    expected_step,
):
    start = open_model_directory("aligned")
    stub_predictions(noise_levels, start_model="aligned")
    monkeypatch.setattr(
        "mtgauge.training.export.score_with_model",
        lambda path, rows: rows["score"].to_numpy() * (1 if path == start.path else export_sign),
    )
    recipe = load_toy_recipe("training.epochs=2", "data.sample=80")
    result = train_model(recipe, toy_judgements, create_workspace(tmp_path / "model"))
    assert (result.best_step, result.step_count, result.after) == (expected_step, 20, result.before)
    assert (open_model_directory(tmp_path / "model").digest == start.digest) == (expected_step == 0)


def test_fine_tuning_on_penalties_needs_a_scale(train_toy_model, toy_judgements, stub_predictions, tmp_path):
    penalties = toy_judgements.with_columns(-pl.col("score"))
    stub_predictions([1], start_model="aligned", sign=-1)
    with pytest.raises(InputError, match="correlate negatively"):
        train_toy_model(judgements=penalties)
    stub_predictions([1, 1], start_model="aligned")
    train_toy_model(
        "data.use=[{scale=[25,0]}]", "training.epochs=1", "training.keep=last", judgements=penalties
    )
    curves = EventAccumulator(str(tmp_path / "model" / "curves")).Reload()
    assert curves.Scalars("kendall/development")[0].value > 0.5


def test_the_rate_warms_up_and_decays_linearly(train_toy_model, monkeypatch):
    rates, step = [], torch.optim.AdamW.step
    monkeypatch.setattr(
        torch.optim.AdamW,
        "step",
        lambda self: rates.append(max(group["lr"] for group in self.param_groups)) or step(self),
    )
    train_toy_model(
        "training.epochs=2", "data.sample=80", "training.rate=1e-3", "training.rate_factors.head=2"
    )
    assert rates == pytest.approx(np.interp(np.arange(20) + 0.5, [0, 2, 20], [0, 2e-3, 0]))


def test_a_diverging_run_stops_and_can_be_rerun_with_another_rate(train_toy_model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        compute_loss = Learner.compute_loss
        patch.setattr(Learner, "compute_loss", lambda self, batch: compute_loss(self, batch) * torch.nan)
        with pytest.raises(ModelError, match="the loss became nan"):
            train_toy_model("data.sample=16")
    assert not list(tmp_path.glob("model*"))
    result, _ = train_toy_model("data.sample=16", "training.rate=1e-4")
    assert result.step_count == 8


def test_row_weights_scale_the_loss(load_toy_recipe, toy_judgements):
    losses = []
    for recipe in (load_toy_recipe(), load_toy_recipe("data.use=[{weight=0.25}]")):
        torch.manual_seed(0)
        learner = Learner(recipe, prepare_data(toy_judgements, recipe.data, 0), torch.device("cpu"), None)
        losses.append(learner.compute_loss(np.arange(8)).item())
    assert losses[1] == pytest.approx(losses[0] / 4)
