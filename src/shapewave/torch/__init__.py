"""The wave on PyTorch's tensors, with gradients. It needs the extra `torch`."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    error.add_note("Install it with: pip install 'shapewave[torch]'")
    raise

from shapewave.torch.loss import WaveLoss
from shapewave.torch.wave import Wave, distance

__all__ = ["Wave", "WaveLoss", "distance"]
