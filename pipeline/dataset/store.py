"""A store is a folder of HDF5 shards and a table with one row for each frame in them."""

import os
from collections.abc import Callable, Sequence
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
        self._open: dict[tuple[int, int], dict[str, _Column]] = {}

    def __len__(self) -> int:
        return len(self.table)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_open": {}}

    def __getitem__(self, position: int) -> Frame:
        shard, row = self._places[position]
        return {name: column.dataset[row] for name, column in self._shard(shard).items()}

    @property
    def fingerprint(self) -> str:
        """Names the pixels and their scenes, wherever they came from."""
        return fingerprint(self.table.scene.tolist(), self.table.digest.tolist())

    def read(
        self,
        name: str,
        positions: Sequence[int] | np.ndarray,
        allocate: Callable[[tuple[int, ...], np.dtype], np.ndarray] = np.empty,
    ) -> np.ndarray:
        """One array of several frames, stacked. Threads can read at once."""
        places = [(self._shard(shard)[name], row) for shard, row in self._places[positions]]
        first = places[0][0].dataset
        out = allocate((len(places), *first.shape[1:]), first.dtype)
        for into, (column, row) in zip(out, places, strict=True):
            column.read_into(into, row)
        return out

    def _shard(self, number: int) -> dict[str, _Column]:
        key = (os.getpid(), number)  # a forked process must not use its parent's handles
        if key not in self._open:
            path = shard_path(self.folder, number)
            try:
                file = h5py.File(path, rdcc_nbytes=0, locking=False)
            except OSError as error:
                raise PipelineError(
                    f"cannot read {path} ({error}); dvc repro rebuilds it"
                ) from None
            self._open[key] = {name: _Column(dataset) for name, dataset in file.items()}
        return self._open[key]


class _Column:
    """One array of every frame in a shard.

    A chunk is a frame, so an uncompressed one is read past h5py, which lets one thread run.
    """

    def __init__(self, dataset: h5py.Dataset) -> None:
        self.dataset, self._descriptor = dataset, dataset.file.id.get_vfd_handle()
        self._offsets: dict[int, int] = {}
        if not dataset.compression:
            dataset.id.chunk_iter(
                lambda chunk: self._offsets.update({chunk.chunk_offset[0]: chunk.byte_offset})
            )

    def read_into(self, frame: np.ndarray, row: int) -> None:
        if not self._offsets:
            frame[...] = self.dataset[row]
        elif os.preadv(self._descriptor, [frame.data], self._offsets[row]) < frame.nbytes:
            raise PipelineError(f"{self.dataset.file.filename} is cut short; dvc repro rebuilds it")
