"""What a photo's outputs are called, and how a scorer finds them again."""

import os
import unicodedata
from collections import Counter
from pathlib import Path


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


def _as_a_disk_sees_it(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
