import os
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch

from mtgauge.encoders.torch_file import TorchFile


@pytest.fixture(params=["zip", "legacy"])
def save_file(request, tmp_path):
    def save(contents):
        torch.save(contents, tmp_path / "file", _use_new_zipfile_serialization=request.param == "zip")
        return tmp_path / "file"

    return save


def test_tensors_equal_those_that_pytorch_saved(save_file):
    matrix = torch.randn(5, 7, generator=torch.Generator().manual_seed(0))
    tensors = [matrix, matrix.T, matrix[1:, 2::2], matrix[3, 4], torch.nn.Parameter(matrix + 1), matrix[:0]]
    tensors += [
        matrix.to(dtype) for dtype in (torch.half, torch.bfloat16, torch.double, torch.long, torch.bool)
    ]
    extras = {"state": torch.nn.Linear(2, 2).state_dict(), "others": [{1}, b"x", torch.Size([2]), torch.half]}
    file = TorchFile(save_file({"tensors": tensors, "epoch": 3, **extras}))
    assert file.contents["epoch"] == 3
    for stored, expected in zip(file.contents["tensors"], tensors, strict=True):
        np.testing.assert_array_equal(
            file.read_tensor(stored), expected.detach().float().numpy(), strict=True
        )


def test_a_truncated_file_is_refused(save_file):
    path = save_file([torch.ones(100)])
    for size in range(path.stat().st_size - 1, 0, -37):
        os.truncate(path, size)
        with pytest.raises((EOFError, pickle.UnpicklingError, zipfile.BadZipFile)):
            TorchFile(path)


def test_a_view_outside_its_storage_is_refused(save_file):
    file = TorchFile(save_file(torch.ones(4)))
    with pytest.raises(ValueError, match="strides"):
        file.read_tensor(replace(file.contents, strides=(2,)))
