"""Choose between the CPU and a GPU."""

import importlib.util
import re
import shutil
import warnings

from .._runtime import require


def choose_device(device: str, *, gpu_pays: bool) -> str:
    """Return "cpu" or a CUDA device that exists. "auto" imports torch only if a GPU would pay."""
    if device == "cpu":
        return device
    if device == "auto":
        possible = gpu_pays and shutil.which("nvidia-smi") and importlib.util.find_spec("torch")
        return "cuda" if possible and _gpu_count() and not _failure("cuda") else "cpu"
    match = re.fullmatch(r"cuda(?::(\d+))?", str(device))
    if not match:
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    require("train", "torch")
    if int(match[1] or 0) >= _gpu_count():
        raise ValueError(
            f"device={device!r} was asked for, but torch sees {_gpu_count()} CUDA GPUs. "
            "Use device='cpu', or install a CUDA build of torch on a machine with a GPU."
        )
    if failure := _failure(device):
        raise ValueError(
            f"This build of torch cannot compute on {device} ({failure}). Use device='cpu', or "
            "install a build that supports that GPU."
        )
    return device


def _failure(device: str) -> str:
    """Return why torch cannot compute on a GPU that it lists, as on one too old for its kernels."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones((2, 2), device=device)
            (ones @ ones).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return ""


def _gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
