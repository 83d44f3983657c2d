"""Where a model runs, and in what precision."""

import torch

from viewmend.errors import InputError


def resolve_device(name: str | torch.device) -> torch.device:
    """Turn "auto", "cpu", "cuda" or "cuda:N" into a device; "auto" is CUDA where present."""
    kind, _, index = str(name).partition(":")
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise InputError(f'device must be "auto", "cpu", "cuda" or "cuda:N", not {name!r}.')
    if kind == "cpu":
        return torch.device("cpu")
    if int(index or 0) >= (count := torch.cuda.device_count()):
        raise InputError(f'device is {name!r}, but PyTorch sees {count} CUDA devices. Use device="auto".')
    return torch.device(name)


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()  # the public get_capabilities is not in PyTorch 2.6


def autocast(device: torch.device, enabled: bool = True) -> torch.autocast:
    """A context for the networks' forward pass: bfloat16 where the hardware has it.

    Compute losses outside it, on the outputs cast to float32.
    """
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and has_bf16(device))
