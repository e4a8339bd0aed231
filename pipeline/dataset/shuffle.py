"""Random order that depends on names alone, not on their order, number or any library."""

import hashlib
from collections.abc import Iterable

import numpy as np


def lots(names: Iterable[str], seed: int) -> np.ndarray:
    """A random 64-bit number for each name."""
    digests = (hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)
