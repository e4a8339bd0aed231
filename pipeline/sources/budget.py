"""Saying what a profile will download and store, and stopping if that cannot fit."""

from pathlib import Path

from pipeline.disk import require_space, size_in_words
from pipeline.progress import notice
from pipeline.sources.web import Remote

_PACKED_PAIR = 850_000  # bytes, of a real pair from NYU's archive
_STORED_FRAME = 1_450_000  # its image, compressed depth, smaller levels and target


def require_room(title: str, download: int, frames: int, downloads: Path, stores: Path) -> None:
    # DVC clears a store before its stage rebuilds it, so that room counts as free.
    building = max(0, frames * _STORED_FRAME - _used(stores / "frames") - _used(stores / "pyramid"))
    notice(
        f"{title}: {size_in_words(download)} to fetch, {size_in_words(download + building)} of disk"
    )
    require_space({downloads: download, stores: building})


def estimate_room(
    archives: list[Remote], other_files: int, frames: int | None, downloads: Path, stores: Path
) -> None:
    """From the archives' sizes alone, before anything is fetched."""
    held_pairs = sum(archive.size or 0 for archive in archives) // _PACKED_PAIR
    frames = min(frames or held_pairs, held_pairs)
    whole = sum(archive.size or 0 for archive in archives if not archive.serves_ranges)
    download = other_files + whole + frames * _PACKED_PAIR - _used(downloads)
    require_room("An estimate", max(0, download), frames, downloads, stores)


def _used(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))
