"""The forward pass on a torch device, with copies that overlap the computing."""

import threading

import numpy as np
import torch

from .estimator import JointEstimator
from .prediction import forward


class TorchEstimator(JointEstimator):
    """A `JointEstimator` whose arithmetic runs on torch.

    Each calling thread has its own CUDA stream and copies through pinned memory, so one
    block's copies run beside another's arithmetic and a third's reading on the CPU.
    """

    def __init__(self, estimator: JointEstimator, device: str) -> None:
        super().__init__(estimator.network, estimator.settings, estimator.reports)
        self._device = torch.device(device)
        self._on_device = self.network.converted(lambda a: torch.tensor(a, device=self._device))
        self._local = threading.local()
        self.block_rows = 131_072

    def _forward(self, values: np.ndarray, log_prior: np.ndarray) -> dict[str, np.ndarray]:
        is_gpu = self._device.type == "cuda"
        if not hasattr(self._local, "stream"):
            self._local.stream = torch.cuda.Stream(self._device) if is_gpu else torch.cpu.Stream()
        stream = self._local.stream
        # torch keeps freed pinned buffers, so only a thread's first block pays for pinning.
        staged = torch.empty(values.shape, dtype=torch.float32, pin_memory=is_gpu)
        np.copyto(staged.numpy(), values)
        with torch.inference_mode(), torch.get_device_module(self._device).stream(stream):
            named = forward(
                torch,
                self._on_device,
                staged.to(self._device, non_blocking=True),
                torch.tensor(log_prior, device=self._device),
                redshifts=bool(self.outputs),
                smooth=self._smooth,
            )
            shape = (len(named), values.shape[1])
            answer = torch.empty(shape, dtype=torch.float32, pin_memory=is_gpu)
            answer.copy_(torch.stack(list(named.values())), non_blocking=True)
            if is_gpu:
                stream.synchronize()
        return dict(zip(named, answer.numpy(), strict=True))
