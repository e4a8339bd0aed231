"""Writing a store on every core. Its bytes do not depend on how many there are."""

import hashlib
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import h5py
import numpy as np
import pandas as pd

from pipeline.dataset.frame import Frame, region
from pipeline.dataset.looks import look_of
from pipeline.dataset.store import TABLE, shard_path
from pipeline.errors import DamagedFrameError
from pipeline.files import atomic
from pipeline.parallel import in_processes
from pipeline.progress import progress_bar
from pipeline.tables import write_table

Row = dict[str, Any]

_MOST_SHARDS = 128  # readers keep every shard open
_FEWEST_FRAMES_A_SHARD = 16
_COMPRESSED = ("depth", "filled")  # the rest is read at every training step


def build_store(
    folder: Path,
    rows: pd.DataFrame,
    make: Callable[[Row], Frame],
    workers: int,
    describe: Callable[[Frame], Row] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Store `make(row)` for each row.

    Returns the stored rows, with what `describe` says of each, and the rows left out as
    damaged, with their `cause`.
    """
    size = max(_FEWEST_FRAMES_A_SHARD, math.ceil(len(rows) / _MOST_SHARDS))
    shards = (
        (start // size, rows.iloc[start : start + size].to_dict("records"))
        for start in range(0, len(rows), size)
    )
    outcomes: list[Row] = []
    with atomic(folder) as draft, progress_bar(folder.name, len(rows)) as bar:
        draft.mkdir()
        for shard in in_processes(partial(_write_shard, draft, make, describe), shards, workers):
            outcomes += shard
            bar.update(len(shard))
        stored = [outcome for outcome in outcomes if "cause" not in outcome]
        columns = ["id", "scene", "shard", "row", "digest", "look"]
        write_table(draft / TABLE, pd.DataFrame(stored, columns=columns))
    damaged = [outcome for outcome in outcomes if "cause" in outcome]
    return pd.DataFrame(stored), pd.DataFrame(damaged, columns=["id", "scene", "cause"])


def _write_shard(
    folder: Path,
    make: Callable[[Row], Frame],
    describe: Callable[[Frame], Row] | None,
    shard: tuple[int, list[Row]],
) -> list[Row]:
    cv2.setNumThreads(1)
    number, rows = shard
    outcomes = []
    # Through Python's file, with no cache: else a full disk crashes HDF5 and raises nothing.
    with shard_path(folder, number).open("w+b") as raw, h5py.File(raw, "w", rdcc_nbytes=0) as file:
        for row in rows:
            names = {"id": row["id"], "scene": row["scene"]}
            try:
                frame = make(row)
            except DamagedFrameError as damage:
                outcomes.append(names | {"cause": str(damage)})
                continue
            digest = hashlib.sha256()
            for name, array in frame.items():
                position = _append(file, name, array)
                digest.update(array.data)
            place = {"shard": number, "row": position, "digest": digest.hexdigest()[:16]}
            if "window" in frame:  # a picture, not its pyramid
                place["look"] = row.get("look") or look_of(frame["rgb"][region(frame["window"])])
            outcomes.append(names | place | (describe(frame) if describe else {}))
    return outcomes


def _append(file: h5py.File, name: str, array: np.ndarray) -> int:
    if name not in file:
        packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
        file.create_dataset(
            name,
            shape=(0, *array.shape),
            maxshape=(None, *array.shape),
            chunks=(1, *array.shape),
            dtype=array.dtype,
            track_times=False,
            **(packing if name in _COMPRESSED else {}),
        )
    dataset = file[name]
    position = len(dataset)
    dataset.resize(position + 1, axis=0)
    dataset[position] = array
    return position
