"""The ONNX graph that all layers of an encoder share. Those of common shapes ship with the package."""

from pathlib import Path
from typing import Literal

from mtgauge.encoders.bert import Shape
from mtgauge.encoders.cache import prepare_cache_directory
from mtgauge.errors import require_extra

GraphKind = Literal["fp32", "int8", "smoothed-int8"]

SHIPPED_DIRECTORY = Path(__file__).with_name("graphs")
_EXPORT_VERSION = 1
"""Increment when `bert_layer` or `bert_network` changes."""


def locate_layer_graph(shape: Shape, kind: GraphKind) -> Path:
    """Return a shipped graph (LaBSE, XLM-R base or large), or else export one into the cache."""
    name = f"{shape.width}-{shape.inner_width}-{shape.heads}-{shape.epsilon}-{kind}"
    if (path := SHIPPED_DIRECTORY / f"{name}.onnx").exists():
        return path
    directory = prepare_cache_directory(
        f"layer-{name}-v{_EXPORT_VERSION}", lambda staged: _export_graph(shape, kind, staged / path.name)
    )
    return directory / path.name


def export_shipped_graphs() -> None:
    """Overwrite the shipped graphs. Run it after changing `bert_layer` or `bert_network`."""
    for path in SHIPPED_DIRECTORY.iterdir():
        width, inner_width, heads, mantissa, exponent, kind = path.stem.split("-", 5)
        shape = Shape(1, int(width), int(inner_width), int(heads), float(f"{mantissa}-{exponent}"))
        _export_graph(shape, kind, path)


def _export_graph(shape: Shape, kind: str, path: Path) -> None:
    with require_extra("train", f"exporting an encoder of width {shape.width} (once)"):
        from mtgauge.encoders.bert_network import Int8Linear, Linear, SmoothedInt8Linear, export_layer
    export_layer(shape, path, {"fp32": Linear, "int8": Int8Linear, "smoothed-int8": SmoothedInt8Linear}[kind])
