"""Keep the caller's PyTorch settings out of a model's work, and CUDA tensors out of other processes."""

import io
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

_lock = threading.Lock()
_callers_dtypes: list[torch.dtype] = []


@contextmanager
def default_settings() -> Iterator[None]:
    """Run under PyTorch's own defaults: float32, the CPU, gradients on, no autocast, no inference mode."""
    with _float32(), torch.inference_mode(False), torch.enable_grad(), ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.get_default_device().type != "cpu":  # A device context slows every call down.
            stack.enter_context(torch.device("cpu"))
        yield


@contextmanager
def _float32() -> Iterator[None]:
    """All threads share the default dtype, so the last to leave restores what the first one found."""
    with _lock:
        _callers_dtypes.append(torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        with _lock:
            torch.set_default_dtype(_callers_dtypes.pop())


def on_cpu[T](value: T) -> T:
    """`value` with all its tensors on the CPU, for workers that may have no GPU."""
    if not torch.cuda.is_initialized():
        return value
    buffer = io.BytesIO()
    torch.save(value, buffer)
    buffer.seek(0)
    return torch.load(buffer, map_location="cpu", weights_only=False)
