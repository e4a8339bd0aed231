"""The catalogue of NYU Depth v2, or of anything in its formats."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pipeline.errors import PipelineError
from pipeline.files import sha256_of
from pipeline.kinect.recording import pair_frames
from pipeline.sources import labelled
from pipeline.sources.catalogue import as_catalogue, content_digest
from pipeline.sources.downloads import download
from pipeline.sources.web import Web, is_url, public


class Official(NamedTuple):
    size: int
    sha256: str
    check_structure: Callable[[Path], object]


LABELLED = Official(
    2_972_037_809,
    "2d724b0c0ab358aa1ce5df855e5bd14a2279ab7202efe22f32a30d612dcb86aa",
    labelled.list_frames,
)
SPLITS = Official(
    2_626, "6e081404491a8bfba2f066beaa9713ef6046f9007aa5f799f2a350506a580cee", labelled.read_splits
)


def obtain(location: str, official: Official, web: Web, downloads: Path) -> Path:
    """A local file as it is, or a download.

    A download from NYU, or of the official file's size, must have the official hash.
    Any other is someone's own data in that format.
    """
    if not is_url(location):
        path = Path(location)
        if not path.is_file():
            raise PipelineError(f"{path} is not a file")
        return path

    def check(path: Path) -> None:
        from_nyu = public(location).split("/")[2].endswith(".nyu.edu")
        claims_to_be = from_nyu or path.stat().st_size == official.size
        if claims_to_be and sha256_of(path) != official.sha256:
            raise PipelineError("its SHA-256 is not that of NYU's file")
        official.check_structure(path)

    return download(web, location, downloads, check)


def catalogue_labelled(path: Path, splits_path: Path) -> pd.DataFrame:
    frames, splits = labelled.list_frames(path), labelled.read_splits(splits_path)
    if len(frames) != len(splits):
        raise PipelineError(
            f"the split file has {len(splits)} frames, but the labelled file has {len(frames)}"
        )
    frames = frames.assign(
        id=[f"labelled/{number:04}" for number in splits.index],
        split=splits.to_numpy(),
        rgb=str(path),
        depth=splits.index.astype(str),
        digest=content_digest([path]),
    )
    return as_catalogue(frames, "labelled")


def training_folders(labelled_frames: pd.DataFrame) -> dict[str, str]:
    """The scene of each raw folder that may be trained on.

    Names mislead (bookstore_0001a is test, bookstore_0001d is train), so a folder belongs
    where the labelled frames cut from it do, and one with none is not used.
    """
    is_test = labelled_frames.split == "test"
    usable = labelled_frames[~labelled_frames.folder.isin(labelled_frames.folder[is_test])]
    return usable.groupby("folder").scene.first().to_dict()


def catalogue_raw(
    members: pd.DataFrame, folders: dict[str, str], max_gap_ms: float, max_missing_scenes: float
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The pairs of every training folder, and a summary of what was left out."""
    paired = [
        pair_frames(names.tolist(), max_gap_ms).assign(folder=folder, scene=folders[folder])
        for folder, names in members.groupby("folder").name
    ]
    pairs = pd.concat(paired or [pair_frames([], 0).assign(folder="", scene="")], ignore_index=True)
    fit = pairs[pairs.cause == ""]
    missing_folders = sorted(set(folders) - set(members.folder))
    scenes = set(folders.values())
    missing_scenes = sorted(scenes - set(fit.scene))
    if fit.empty or len(missing_scenes) > max_missing_scenes * len(scenes):
        raise PipelineError(
            f"source.raw has no usable frame of {len(missing_scenes)} of the {len(scenes)} "
            f"training scenes, such as {missing_scenes[0]}; source.max_missing_scenes allows "
            f"{max_missing_scenes:.0%}"
        )
    depth, rgb = fit.folder + "/" + fit.depth, fit.folder + "/" + fit.rgb
    summary = {
        "depth_frames": len(pairs),
        "unpaired": pairs.cause[pairs.cause != ""].value_counts().sort_index().to_dict(),
        "missing_folders": missing_folders,
        "folders_without_pairs": sorted(set(members.folder) - set(fit.folder)),
        "missing_scenes": missing_scenes,
    }
    return as_catalogue(fit.assign(id=depth, depth=depth, rgb=rgb, split="train"), "raw"), summary
