"""NYU's labelled file (MATLAB 7.3, which is HDF5) and its split file (MATLAB 5)."""

from functools import cache
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy.io import loadmat

from pipeline.errors import DamagedFrameError, PipelineError
from pipeline.sources.catalogue import LIST_AGAIN

_PICTURES = {"images": (3, 640, 480), "depths": (640, 480), "rawDepths": (640, 480)}


def list_frames(path: Path) -> pd.DataFrame:
    """Columns: scene, and the raw folder that each frame was cut from."""
    try:
        with h5py.File(path, locking=False) as file:
            scenes, names = (_strings(file, key) for key in ("scenes", "rawRgbFilenames"))
            for key, shape in _PICTURES.items():
                if file[key].shape != (len(scenes), *shape):
                    raise ValueError(f"{key} has shape {file[key].shape}")
            return pd.DataFrame({"scene": scenes, "folder": [Path(n).parent.name for n in names]})
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise PipelineError(f"{path} is not a whole NYU labelled file ({error})") from None


def _strings(file: h5py.File, key: str) -> list[str]:
    return ["".join(map(chr, file[item][()].ravel())) for item in file[key][()].ravel()]


def read_splits(path: Path) -> pd.Series:
    """`train` or `test`, by frame number from 1."""
    try:
        variables = loadmat(path)
        numbers = {split: variables[f"{split}Ndxs"].ravel() for split in ("train", "test")}
    except Exception as error:  # SciPy raises a dozen kinds on a damaged file
        raise PipelineError(f"{path} is not a NYU split file ({error!r})") from None
    splits = pd.concat(pd.Series(split, index.astype(int)) for split, index in numbers.items())
    if sorted(splits.index) != list(range(1, len(splits) + 1)):
        raise PipelineError(f"{path} does not give each frame from 1 on exactly one split")
    return splits.sort_index()


def read_picture(path: Path, key: str, number: int) -> np.ndarray:
    """MATLAB stores axes in reverse, so this is a transposition, never a rotation."""
    file = _open(path)
    try:
        return file[key][number - 1].T
    except OSError as error:
        raise DamagedFrameError(f"frame {number} of {path} is damaged ({error})") from None


@cache
def _open(path: Path) -> h5py.File:
    try:
        return h5py.File(path, locking=False)
    except OSError:
        raise PipelineError(f"{path} has been lost or damaged; {LIST_AGAIN}") from None
