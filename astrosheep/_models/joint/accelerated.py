"""The forward pass on a torch device, with copies that overlap the computing."""

import contextlib
import queue
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import torch

from .estimator import JointEstimator
from .prediction import forward

STREAMS = 3  # One copying in, one computing and one copying out. Each keeps a block's memory.


@cache
def _streams(device: torch.device) -> "queue.SimpleQueue[Any]":
    idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for _ in range(STREAMS):
        idle.put(torch.cuda.Stream(device) if device.type == "cuda" else torch.cpu.Stream())
    return idle


@contextlib.contextmanager
def _idle_stream(device: torch.device) -> Iterator[Any]:
    """Wait for one of a device's streams, and work on it."""
    idle = _streams(device)
    stream = idle.get()
    try:
        with torch.inference_mode(), torch.get_device_module(device).stream(stream):
            yield stream
    finally:
        idle.put(stream)


class TorchEstimator(JointEstimator):
    """A `JointEstimator` whose arithmetic runs on torch.

    Calling threads share a few CUDA streams and copy through pinned memory, so one block's
    copies run beside another's arithmetic, and the GPU's memory does not grow with the cores.
    """

    def __init__(self, estimator: JointEstimator, device: str) -> None:
        super().__init__(estimator.network, estimator.settings, estimator.reports)
        self._device = torch.device(device)
        self._on_device = self.network.converted(lambda a: torch.tensor(a, device=self._device))
        _streams(self._device)  # Before several threads ask for them at once.
        self.block_rows = 131_072

    def _forward(self, values: np.ndarray, log_prior: np.ndarray) -> dict[str, np.ndarray]:
        is_gpu = self._device.type == "cuda"
        # torch keeps freed pinned buffers, so only a thread's first block pays for pinning.
        staged = torch.empty(values.shape, dtype=torch.float32, pin_memory=is_gpu)
        np.copyto(staged.numpy(), values)
        with _idle_stream(self._device) as stream:
            named = forward(
                torch,
                self._on_device,
                staged.to(self._device, non_blocking=True),
                torch.tensor(log_prior, device=self._device),
                redshifts=bool(self.outputs),
            )
            shape = (len(named), values.shape[1])
            answer = torch.empty(shape, dtype=torch.float32, pin_memory=is_gpu)
            answer.copy_(torch.stack(list(named.values())), non_blocking=True)
            if is_gpu:
                stream.synchronize()
        return dict(zip(named, answer.numpy(), strict=True))
