"""The paths that tensors can take, and `shapewave.torch.Wave` dressed as `shapewave.Wave`."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch

import shapewave as sw
import shapewave.torch as swt
from shapewave.torch import sums
from shapewave.wave.backends.device import atoms, portable

torch.set_num_threads(1)  # the tests run side by side
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
PATHS = ["compiled", "blocks", pytest.param("triton", marks=gpu), pytest.param("blocks-on-gpu", marks=gpu)]


@contextmanager
def taking(path):
    """Sends tensors down one path, and gives the device to put them on."""
    with pytest.MonkeyPatch.context() as patch:
        if path == "blocks":
            patch.setattr(sums, "prepare", atoms.DeviceBatch)
        if path == "blocks-on-gpu":
            patch.setattr(atoms, "_kernel", lambda device: portable.accumulate)
        if path == "triton":
            patch.delattr(portable, "TERMS_AT_ONCE")  # so that falling back fails
        yield torch.device("cpu" if path in PATHS[:2] else "cuda")


class Dressed:
    """Takes and gives arrays."""

    __array_ufunc__ = None

    def __init__(self, wave):
        self.wave = wave

    @classmethod
    def maker(cls, device):
        return lambda shape, **options: cls(swt.Wave(shape.points, shape.normals, **options).to(device))

    @property
    def shape(self):
        return sw.Shape(self.centres, self.normals)

    def __getattr__(self, name):
        member = getattr(self.wave, name)
        if not callable(member):
            return dressed(member)
        return lambda *args, **options: dressed(member(*(getattr(x, "wave", x) for x in args), **options))


for operator in ("call", "add", "radd", "sub", "mul", "rmul", "truediv", "neg"):
    setattr(
        Dressed, f"__{operator}__", lambda self, *args, name=f"__{operator}__": self.__getattr__(name)(*args)
    )


def dressed(result):
    if isinstance(result, tuple):
        return tuple(map(dressed, result))
    return Dressed(result) if isinstance(result, swt.Wave) else np.asarray(result.numpy(force=True))[()]
