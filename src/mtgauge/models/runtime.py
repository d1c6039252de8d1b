"""The interface through which `mre` runs a model of any architecture."""

import functools
import importlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from mtgauge.data.findings import Translation
from mtgauge.data.marks import Mark
from mtgauge.data.segments import ScoringConfig
from mtgauge.errors import OptionError
from mtgauge.models.devices import check_device, choose_device
from mtgauge.models.directory import ModelDirectory
from mtgauge.text.normalise import Fold


class Runtime(ABC):
    """Loads its weights on first use. Every row has a hypothesis, and a reference, a source or both."""

    cpu_precisions: ClassVar[tuple[str, ...]] = ("int8", "fp32")
    """The precisions on ONNX Runtime, the default first."""
    folds: ClassVar[tuple[Fold, ...]] = ()
    """The argument of `normalise_text` for the texts of a row."""
    can_mark_words: ClassVar[bool] = True

    def __init__(self, directory: ModelDirectory, device: str, precision: str | None, cache: bool) -> None:
        self.directory, self.caches_references = directory, cache
        self._device, self.precision = choose_device(device, precision, self.cpu_precisions)

    @functools.cached_property
    def device(self) -> str:
        """Checked when the weights load, which may be in another process than the one that signs scores."""
        check_device(self._device)
        return self._device

    def get_signature_fields(self, config: ScoringConfig) -> Mapping[str, str]:
        """Return what determines the scores beside the weights, the precision and the inputs."""
        return {}

    @abstractmethod
    def find_unreadable_cause(self, row: Translation) -> str | None:
        """Return a clause that says why the encoder cannot read `row`, or None if it can."""

    @abstractmethod
    def score_rows(self, rows: Sequence[Translation]) -> list[float]: ...

    def mark_rows(self, rows: Sequence[Translation]) -> list[tuple[float, list[Mark]]]:
        """Return each row's score, and marks with offsets into the row's texts."""
        raise OptionError(f"the model in {self.directory.path} gives one score and marks no words.")


def open_runtime(
    directory: ModelDirectory, device: str = "cpu", precision: str | None = None, cache: bool = False
) -> Runtime:
    module = importlib.import_module(f"mtgauge.models.{directory.architecture}.runtime")
    return module.Model(directory, device, precision, cache)
