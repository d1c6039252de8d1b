"""Quantises an XLM-R layer, a few of whose input channels are far larger than the rest.

Before each product, the input is centred and its channels are rescaled against the weights (Xiao et al.,
2023), and the widest channels stay in floating point (Dettmers et al., 2022). The statistics come from
fixed calibration texts, so a score never depends on the other texts in a run.
"""

import numpy as np

from mtgauge.encoders.bert_weights import LINEAR_NAMES, WEIGHT_LIMIT, Tensors, quantise_rows

EXACT_CHANNEL_COUNT = 16
AFTER_GELU = "contract"


def quantise_layer(layer: Tensors, statistics: Tensors) -> Tensors:
    """Convert `bert_weights.read_layer`'s tensors to those of `bert_network.SmoothedInt8Linear`.

    `statistics` is the result of `calibration.summarise_inputs` for this layer.
    """
    tensors: Tensors = {name: value.astype(np.float32) for name, value in layer.items() if "norm" in name}
    for name in LINEAR_NAMES:
        # In float64, so that every processor computes the same integers.
        weight = layer[f"{name}.weight"].astype(np.float64)  # (inputs, outputs)
        centre, reach = (statistics[f"{name}.{kind}"].astype(np.float64) for kind in ("centre", "reach"))
        weight_reach = np.abs(weight).max(1)
        # GELU's output is not rescaled: its zero point assumes a minimum of -0.17.
        gain = np.ones_like(reach) if name == AFTER_GELU else np.sqrt((weight_reach + 1e-6) / (reach + 1e-6))
        exact_channels = np.argsort(-reach * weight_reach, stable=True)[:EXACT_CHANNEL_COUNT]
        rescaled = (weight / gain[:, None]).astype(np.float32)
        rescaled[exact_channels] = gain[exact_channels] = 0
        levels, scale = quantise_rows(rescaled.T, WEIGHT_LIMIT)
        bias = layer[f"{name}.bias"] + centre @ weight
        floats = {"bias": bias, "gain": gain, "exact_weight": weight[exact_channels], "scale": scale}
        floats |= {} if name == AFTER_GELU else {"centre": centre}
        tensors |= {f"{name}.{kind}": value.astype(np.float32) for kind, value in floats.items()}
        tensors |= {f"{name}.weight": levels.T, f"{name}.exact": exact_channels.astype(np.int64)}
    return tensors
