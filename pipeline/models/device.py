"""Choosing and preparing the device that a model runs on."""

import ctypes
import platform

import torch

from pipeline.errors import PipelineError
from pipeline.models.method import Method


def choose_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU where there is one."""
    device = torch.device(
        ("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name
    )
    if device.type == "cuda":
        if (device.index or 0) >= torch.cuda.device_count():
            raise PipelineError(f"machine.device is {name}, but PyTorch sees no such GPU")
        torch.cuda.set_device(device.index or 0)
        torch.backends.cudnn.benchmark = True
    else:
        _keep_freed_memory()
    return device


def move_to(model: Method, device: torch.device) -> Method:
    return model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def uses_bf16(device: torch.device, precision: str) -> bool:
    return (
        precision == "mixed"
        and device.type == "cuda"
        and torch.cuda.is_bf16_supported(including_emulation=False)
    )


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU, {torch.get_num_threads()} thread(s)"


def _keep_freed_memory() -> None:
    """Else glibc hands each large tensor back to the kernel, and every step faults it in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, most_mappings = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, -1)
        libc.mallopt(most_mappings, 0)
