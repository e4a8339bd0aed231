"""What a photo's outputs are called, and how a scorer finds them again."""

import os
import unicodedata
from collections import Counter
from pathlib import Path

from pipeline.errors import PipelineError
from pipeline.files import read_json, write_json

_LEDGER = ".written-by-ptsn.json"


def output_names(photos: list[Path]) -> list[str]:
    """Its stem. Photos that would share one keep their folders, and then their endings too."""
    root = os.path.commonpath([photo.parent for photo in photos])
    paths = [photo.relative_to(root) for photo in photos]
    names = [path.stem for path in paths]
    for longer in (
        [str(path.with_suffix("")) for path in paths],
        [str(path) for path in paths],
        [f"{path}-{number}" for number, path in enumerate(paths, start=1)],  # A.jpg and a.jpg
    ):
        uses = Counter(map(_as_a_disk_sees_it, names))
        pairs = zip(names, longer, strict=True)
        names = [name if uses[_as_a_disk_sees_it(name)] == 1 else other for name, other in pairs]
    return names


def possible_names(photo: Path) -> list[str]:
    """What `output_names` may have called it, the most particular first."""
    tails = [Path(*photo.parts[start:]) for start in range(1, len(photo.parts))]
    return [str(name) for tail in tails for name in (tail, tail.with_suffix(""))]


def written_before(folder: Path) -> set[str]:
    return set(read_json(folder / _LEDGER)) if (folder / _LEDGER).exists() else set()


def claim(folder: Path, files: list[str], photos: list[Path]) -> None:
    """Only earlier predictions are replaced: a.png beside a.jpg may be somebody's true depth."""
    ours, inputs = written_before(folder), {photo.resolve() for photo in photos}
    for name in files:
        if (folder / name).resolve() in inputs:
            raise PipelineError(f"{folder / name} is one of the photos; choose another --out")
        if name not in ours and os.path.lexists(folder / name):
            raise PipelineError(
                f"{folder / name} exists, and is not an earlier prediction; choose another --out"
            )
    write_json(folder / _LEDGER, sorted(ours.union(files)))


def _as_a_disk_sees_it(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
