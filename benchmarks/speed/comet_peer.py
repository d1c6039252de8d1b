"""unbabel-comet's side of the COMET benchmark and tests. It runs in that package's own environment.

Usage: python comet_peer.py write DIRECTORY CLASS SETTINGS_JSON
       python comet_peer.py score DIRECTORY SYSTEMS_JSON_FILE
"""

import json
import sys
import time
from pathlib import Path

import comet.models
import pytorch_lightning
import torch
from pytorch_lightning.core.saving import save_hparams_to_yaml


def write_checkpoint(directory: Path, model_class: str, settings: str) -> None:
    """Save an untrained model as COMET's training would."""
    torch.manual_seed(0)
    model = getattr(comet.models, model_class)(**json.loads(settings))
    with torch.no_grad():
        # Unequal, so that softmax and sparsemax differ; the top layer keeps a weight, so that all must run.
        for logit in model.layerwise_attention.scalar_parameters[:-1]:
            logit.uniform_(-0.5, 0.1)
        # As initialised, the head gives nearly constant scores, which would hide any difference.
        for weight in model.estimator.parameters():
            weight *= 3
    trainer = pytorch_lightning.Trainer(accelerator="cpu", logger=False)
    trainer.strategy.connect(model)
    trainer.save_checkpoint(directory / "checkpoints" / "model.ckpt")
    save_hparams_to_yaml(directory / "hparams.yaml", model.hparams)


def score_systems(directory: Path, systems_file: str) -> None:
    """The file holds a list of rows for each system. Prints each system's scores and seconds as JSON."""
    model = comet.load_from_checkpoint(directory / "checkpoints" / "model.ckpt")
    model.set_embedding_cache()  # as comet-score does
    model.predict([{"src": "a", "mt": "b", "ref": "c"}], gpus=0, progress_bar=False)
    results = []
    for rows in json.loads(Path(systems_file).read_bytes()):
        start = time.perf_counter()
        scores = model.predict(rows, gpus=0, progress_bar=False).scores
        results.append({"scores": scores, "seconds": time.perf_counter() - start})
    print(json.dumps(results))


if __name__ == "__main__":
    {"write": write_checkpoint, "score": score_systems}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
