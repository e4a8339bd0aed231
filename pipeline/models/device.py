"""Choosing and preparing the device that a model runs on."""

import ctypes
import platform

import torch

from pipeline.errors import PipelineError
from pipeline.models.method import Method
from pipeline.settings import DEVICE


def choose_device(name: str, process: int = 0) -> torch.device:
    """`auto` is a CUDA GPU where there is one. Each further `process` takes the next GPU."""
    if not DEVICE.holds(name):
        raise PipelineError(f"the device must be {DEVICE.wording}, not {name!r}")
    device = torch.device(
        ("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name
    )
    if device.type == "cuda":
        device = torch.device("cuda", (device.index or 0) + process)
        if device.index >= (count := torch.cuda.device_count()):
            cause = f"the device is {name}" + (" with more machine.processes" * bool(process))
            raise PipelineError(f"{cause}, but PyTorch sees {count} GPU(s) and needs {device}")
        torch.cuda.set_device(device)
    else:
        _keep_freed_memory()
    return device


def move_to(model: Method, device: torch.device) -> Method:
    return model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def half_type(device: torch.device, precision: str) -> torch.dtype | None:
    """The 16-bit type that this device trains faster in, if any."""
    if precision != "mixed":
        return None
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
    generation = torch.cuda.get_device_capability(device)[0]
    return torch.bfloat16 if generation >= 8 else torch.float16 if generation == 7 else None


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
