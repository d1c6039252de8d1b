"""Runs a prepared fp32 BERT on a PyTorch device."""

from collections.abc import Sequence

import torch
from safetensors.torch import load_file

from mtgauge.encoders.batches import GPU_BATCH_TOKENS
from mtgauge.encoders.bert import Bert, IdArray, States
from mtgauge.encoders.bert_network import Layer
from mtgauge.encoders.bert_weights import get_layer_path


class TorchBert:
    batch_tokens = GPU_BATCH_TOKENS

    def __init__(self, bert: Bert, layer_count: int, device: str, bf16: bool) -> None:
        self._bert, self._device, self._bf16 = bert, torch.device(device), bf16
        self._layers = [Layer(bert.shape) for _ in range(layer_count)]
        for index, layer in enumerate(self._layers):
            layer.load_state_dict(load_file(get_layer_path(bert.directory, index)))
            layer.to(self._device)

    def compute_layers(self, ids: IdArray, layers: Sequence[int]) -> States:
        """As `Bert.compute_layers`."""
        return self._run_layers(self._bert.embed_tokens(ids), layers)

    def compute_last_layer(self, embeddings: States) -> States:
        """As `Bert.compute_last_layer`."""
        return self._run_layers(embeddings, [len(self._layers)])[:, :, 0]

    @torch.inference_mode()
    def _run_layers(self, embeddings: States, layers: Sequence[int]) -> States:
        states = [torch.from_numpy(embeddings).to(self._device)]
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
            for layer in self._layers[: max(layers)]:
                states.append(layer(states[-1]))
        return torch.stack([states[layer].float() for layer in layers], 2).cpu().numpy()
