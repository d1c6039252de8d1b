"""Chooses where a model runs, without importing PyTorch on a machine that has no GPU."""

import importlib.util
import shutil
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mtgauge.errors import OptionError, require_extra

if TYPE_CHECKING:
    import torch


def choose_device(device: str, precision: str | None, cpu_precisions: Sequence[str]) -> tuple[str, str]:
    """Return the device ("cpu" means ONNX Runtime, any other name PyTorch) and the precision.

    `cpu_precisions` lists the precisions that the model has on ONNX Runtime, its default first.
    """
    if device == "auto":
        device = "cuda" if precision != "int8" and _has_gpu() else "cpu"
    if device != "cpu" and precision in ("fp32", "bf16"):
        return device, precision  # Not probed: the device may exist only on a cluster's workers.
    supported = cpu_precisions if device == "cpu" else _list_precisions(device)
    if precision and precision not in supported:
        raise OptionError(
            f"this model cannot run in {precision} on {device}. Give precision={' or '.join(supported)}, "
            "or leave it out, to accept slightly different scores."
        )
    return device, precision or supported[0]


def has_bf16(device: torch.device) -> bool:
    import torch

    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def _has_gpu() -> bool:
    if not (shutil.which("nvidia-smi") and importlib.util.find_spec("torch")):
        return False
    import torch

    return torch.cuda.is_available()


def check_device(device: str) -> None:
    if device != "cpu":
        _list_precisions(device)


def _list_precisions(device: str) -> Sequence[str]:
    with require_extra("train", f"Scoring on {device}"):
        import torch
    try:
        torch_device = torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:  # PyTorch's, by the kind of device.
        raise OptionError(f"cannot use the device {device!r}: {error}. Give device=cpu.") from error
    # Any processor can emulate bf16, which is how a GPU's scores are reproduced without one.
    return ("bf16", "fp32") if has_bf16(torch_device) else ("fp32", "bf16")
