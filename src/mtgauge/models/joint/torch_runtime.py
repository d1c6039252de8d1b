"""The regressor on a PyTorch device."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers
from safetensors.torch import load_file

from mtgauge.errors import ModelError
from mtgauge.models.directory import ModelDirectory
from mtgauge.models.joint.network import Regressor, extract_encoder, get_encoder_class
from mtgauge.models.joint.prompts import Vectors
from mtgauge.progress import track_progress

_BATCH_SIZE = 64


class TorchNetwork:
    def __init__(self, directory: ModelDirectory, device: str, precision: str) -> None:
        config = transformers.AutoConfig.from_pretrained(directory.get_file("config.json").parent)
        model = extract_encoder(get_encoder_class(config).from_config(config))
        self.network = Regressor(model, directory.settings["hidden"], bool(directory.settings["labse"]))
        for name, module in self.network.named_children():
            # The file holds each tensor in use once, so tied and unused ones are rightly missing.
            loaded = module.load_state_dict(
                load_file(directory.get_file(f"{name}.safetensors")), strict=False
            )
            if loaded.unexpected_keys:
                raise ModelError(
                    f"this version of Transformers has no {loaded.unexpected_keys[0]} in the encoder of "
                    f"{directory.path}. Score on the CPU, or install the version that trained it."
                )
        self.device = torch.device(device)
        self.precision = precision
        self.network.to(self.device).eval()

    def __call__(self, sequences: Sequence[Sequence[int]], vectors: Vectors | None) -> Vectors:
        order = np.argsort([len(sequence) for sequence in sequences], kind="stable")
        scores = np.empty(len(sequences), np.float32)
        autocast = torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")
        with torch.no_grad(), autocast, track_progress("Encoding", len(order)) as advance:
            for start in range(0, len(order), _BATCH_SIZE):
                batch = order[start : start + _BATCH_SIZE].tolist()
                hints = None if vectors is None else torch.from_numpy(vectors[batch])
                scores[batch] = self.network([sequences[index] for index in batch], hints).cpu().numpy()
                advance(len(batch))
        return scores
