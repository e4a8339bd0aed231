"""Refusing work that the disk cannot hold, before it starts."""

import shutil
from collections import defaultdict
from pathlib import Path

from tqdm import tqdm

from pipeline.errors import PipelineError


def size_in_words(size: float) -> str:
    return tqdm.format_sizeof(size, suffix="B")


def require_space(needs: dict[Path, int]) -> None:
    """`needs` gives the bytes to be written in each folder. Folders may share a disk."""
    disks: dict[int, list[Path]] = defaultdict(list)
    for folder in needs:
        folder.mkdir(parents=True, exist_ok=True)
        disks[folder.stat().st_dev].append(folder)
    for folders in disks.values():
        needed, free = sum(needs[folder] for folder in folders), shutil.disk_usage(folders[0]).free
        if needed > free:
            raise PipelineError(
                f"{size_in_words(needed)} is needed in {' and '.join(map(str, folders))}, but only "
                f"{size_in_words(free)} is free; make room, or link the folder to a larger disk"
            )
