"""A store is a folder of HDF5 shards and a table with one row for each frame in them."""

import os
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np

from pipeline.dataset.frame import Frame
from pipeline.errors import PipelineError
from pipeline.files import fingerprint
from pipeline.tables import read_table

TABLE = "frames.csv"


def shard_path(folder: Path, number: int) -> Path:
    return folder / f"shard-{number:03}.h5"


class Store:
    """Reads frames by their position in `table`. Safe to hand to another process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.table = read_table(folder / TABLE)
        self._places = self.table[["shard", "row"]].to_numpy()
        self._open: dict[tuple[int, int], dict[str, h5py.Dataset]] = {}

    def __len__(self) -> int:
        return len(self.table)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_open": {}}

    def __getitem__(self, position: int) -> Frame:
        shard, row = self._places[position]
        return {name: dataset[row] for name, dataset in self._shard(shard).items()}

    @property
    def fingerprint(self) -> str:
        """Names the pixels and their scenes, wherever they came from."""
        return fingerprint(self.table.scene.tolist(), self.table.digest.tolist())

    def read(self, name: str, positions: Sequence[int] | np.ndarray) -> np.ndarray:
        """One array of several frames, stacked."""
        places = [(self._shard(shard)[name], row) for shard, row in self._places[positions]]
        first = places[0][0]
        out = np.empty((len(places), *first.shape[1:]), first.dtype)
        for into, (dataset, row) in zip(out, places, strict=True):
            if dataset.compression:
                into[...] = dataset[row]
            else:  # a chunk is a frame, so its bytes go straight into the batch
                offset = (row, *[0] * into.ndim)
                dataset.id.read_direct_chunk(offset, out=into.reshape(-1).view(np.uint8))
        return out

    def _shard(self, number: int) -> dict[str, h5py.Dataset]:
        key = (os.getpid(), number)  # a forked process must not use its parent's handles
        if key not in self._open:
            path = shard_path(self.folder, number)
            try:
                self._open[key] = dict(h5py.File(path, rdcc_nbytes=0, locking=False))
            except OSError as error:
                raise PipelineError(
                    f"cannot read {path} ({error}); dvc repro rebuilds it"
                ) from None
        return self._open[key]
