"""Telling that two images are nearly the same, though one was resized, recompressed or retoned."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import lru_cache

import cv2
import numpy as np

_WAVES = 16  # a look has one bit for each of this many by this many cosine waves
_MOST_DIFFERING_BITS = 40
_AT_ONCE = 1024

IF_FIXED = "if the camera never moves, set source.fixed_camera"


def look_of(rgb: np.ndarray) -> str:
    """A perceptual hash, in hexadecimal. A picture that is blank or only stripes has none."""
    grey = cv2.resize(rgb, (64, 64), interpolation=cv2.INTER_AREA).mean(2, dtype=np.float32)
    waves = cv2.dct(grey)[:_WAVES, :_WAVES]
    return np.packbits(waves > 0).tobytes().hex() if np.median(abs(waves)) > 0.1 else ""


def exact_look_of(rgb: np.ndarray) -> str:
    """One that only the very same pixels share, for a camera whose pictures are all alike."""
    return hashlib.sha256(rgb.tobytes()).hexdigest()


def lookalikes(these: Iterable[str], those: Iterable[str]) -> Iterator[tuple[int, int]]:
    """The position of each of these that looks like one of those, and that of the likest."""
    ours, theirs = _signs(these), _kept_signs(tuple(those))
    for start in range(0, len(ours) if len(theirs) else 0, _AT_ONCE):
        agreement = ours[start : start + _AT_ONCE] @ theirs.T
        for row in np.flatnonzero(agreement.max(1) >= _WAVES**2 - 2 * _MOST_DIFFERING_BITS):
            yield start + int(row), int(agreement[row].argmax())


def across_groups(looks: Iterable[str], groups: Iterable[object]) -> Iterator[tuple[int, int]]:
    """Pairs of positions: a lookalike in a group that sorts earlier, and an image."""
    hashes, names = np.array(list(looks)), np.array(list(groups))
    for name in np.unique(names)[1:]:
        earlier, own = np.flatnonzero(names < name), np.flatnonzero(names == name)
        for this, that in lookalikes(hashes[own], hashes[earlier]):
            yield int(earlier[that]), int(own[this])


def _signs(looks: Iterable[str]) -> np.ndarray:
    rows = [bytes.fromhex(look) for look in looks]
    signs = np.zeros((len(rows), _WAVES**2), np.float32)
    bits = np.unpackbits(np.frombuffer(b"".join(rows), np.uint8)).reshape(-1, _WAVES**2)
    signs[[bool(row) for row in rows]] = np.where(bits, 1, -1)
    return signs


_kept_signs = lru_cache(maxsize=1)(_signs)  # a model's own are asked for with every photo
