"""Reads a file that `torch.save` wrote, without PyTorch and without running code from its pickle."""

import pickle
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_LEGACY_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_STORAGE_DTYPES = {
    "DoubleStorage": "<f8",
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "BFloat16Storage": "<u2",  # NumPy has no bfloat16; see `read_tensor`.
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
# Objects of these packages, such as Lightning's callbacks, are replaced by a `_Placeholder`.
_IGNORED_PACKAGES = {"torch", "pytorch_lightning", "lightning", "lightning_fabric"}
_IGNORED_GLOBALS = {"__builtin__.set", "builtins.set", "_codecs.encode", "collections.Counter"}


class UnsafePickleError(pickle.UnpicklingError):
    """The pickle names a global that is not allowed, which is the argument."""


@dataclass(frozen=True, slots=True)
class StoredTensor:
    """A view of a storage. `offset` and `strides` count elements."""

    key: str
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class TorchFile:
    """`contents` is the saved object, with a `StoredTensor` in place of each tensor."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._byte_ranges: dict[str, tuple[int, int]] | None = None
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            self.contents = self._load_zip(file) if is_zip else self._load_legacy(file)

    def read_tensor(self, tensor: StoredTensor) -> NDArray[np.float32]:
        if self._byte_ranges is None:
            with zipfile.ZipFile(self._path) as archive:
                buffer: Any = archive.read(f"{self._archive_name}/data/{tensor.key}")
        else:
            buffer = np.memmap(self._path, mode="r")[slice(*self._byte_ranges[tensor.key])]
        item_size = np.dtype(tensor.dtype).itemsize
        strides = [stride * item_size for stride in tensor.strides]
        # Unlike `as_strided`, this constructor checks that the view lies within the buffer.
        values = np.ndarray(tensor.shape, tensor.dtype, buffer, tensor.offset * item_size, strides)
        if tensor.dtype == _STORAGE_DTYPES["BFloat16Storage"]:
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32, copy=False)

    def _load_zip(self, file: IO[bytes]) -> Any:
        with zipfile.ZipFile(file) as archive:
            self._archive_name = archive.namelist()[0].partition("/")[0]
            with archive.open(f"{self._archive_name}/data.pkl") as member:
                return _Unpickler(member).load()

    def _load_legacy(self, file: IO[bytes]) -> Any:
        """Before PyTorch 1.6: three header pickles, the object, the storage keys, then each storage."""
        if _Unpickler(file).load() != _LEGACY_MAGIC_NUMBER:
            raise pickle.UnpicklingError("the magic number is wrong")
        for _ in ("protocol version", "system information"):
            _Unpickler(file).load()
        unpickler = _Unpickler(file)
        contents, self._byte_ranges = unpickler.load(), {}
        for key in _Unpickler(file).load():
            start = file.tell() + 8  # After the element count.
            byte_count = int.from_bytes(file.read(8), "little") * np.dtype(unpickler.dtypes[key]).itemsize
            self._byte_ranges[key] = (start, file.seek(start + byte_count))
        if file.tell() != self._path.stat().st_size:
            raise EOFError("the storages do not fill the file")
        return contents


class _Placeholder(dict[Any, Any]):
    """Keeps an object's items, since Lightning stores hyperparameters in its own dictionary class."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtypes: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda storage, *arguments: StoredTensor(*storage, *arguments[:3])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _STORAGE_DTYPES:
                return _STORAGE_DTYPES[name]
        if module.partition(".")[0] in _IGNORED_PACKAGES or f"{module}.{name}" in _IGNORED_GLOBALS:
            return _Placeholder
        raise UnsafePickleError(f"{module}.{name}")

    def persistent_load(self, storage_id: tuple[Any, ...]) -> tuple[str, str]:
        _, dtype, key, *_ = storage_id
        self.dtypes[key] = dtype
        return key, dtype
