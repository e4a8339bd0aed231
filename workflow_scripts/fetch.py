"""Catalogue the source's frames. For the demo, render them first."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.dataset.frame import DepthRange
from pipeline.dataset.sample import SampleSettings
from pipeline.errors import PipelineError
from pipeline.files import atomic, broken_links, link, write_json
from pipeline.progress import notice
from pipeline.sources import nyu
from pipeline.sources.archives import MEMBER_COLUMNS
from pipeline.sources.budget import estimate_room
from pipeline.sources.catalogue import LIST_AGAIN
from pipeline.sources.inspection import inspect
from pipeline.sources.layouts import read_layout
from pipeline.sources.linked import catalogue_files
from pipeline.sources.manifest import read_manifest
from pipeline.sources.raw import find_members, remote_archives
from pipeline.sources.rooms import writing as rooms
from pipeline.sources.settings import SourceSettings
from pipeline.sources.video import cut_video
from pipeline.sources.web import Web, WebSettings, is_url
from pipeline.tables import write_table
from workflow_scripts.stage import LINKS, Stage, run, users_path


def main(stage: Stage) -> None:
    source, out = stage.settings("source", SourceSettings), stage.data / "fetch"
    summary: dict[str, Any] = {"synthetic": bool(source.rooms)}
    members, links = pd.DataFrame(columns=MEMBER_COLUMNS), out / LINKS
    optional = (out / "manifest", out / "folder", links / "none", stage.stores / "rendered/none")
    for path in optional:
        write_json(path, None)  # DVC wants every output from every kind of source

    if source.manifest:
        manifest = Path(locate(source.manifest))
        frames = checked(stage, manifest, read_manifest(manifest))
        catalogue = catalogue_files(frames, links, stage.workers)
        link(out / "manifest", manifest)
        link(links / "manifest", manifest.resolve())
    elif source.folder:
        folder = Path(locate(source.folder))
        frames = checked(stage, folder, read_layout(folder))
        catalogue = catalogue_files(frames, links, stage.workers)
        if broken := broken_links(folder):
            raise PipelineError(f"{broken[0]} is a broken link, which DVC cannot track; remove it")
        link(out / "folder", folder)  # so that DVC sees files come and go
    else:
        places = render(stage, source) if source.rooms else find_places(source, links)
        web = Web(stage.untracked("web", WebSettings))
        if is_url(places.get("raw", "")):
            announce_size(stage, places, web)
        splits = nyu.obtain(places["splits"], nyu.SPLITS, web, stage.downloads)
        labelled = nyu.obtain(places["labelled"], nyu.LABELLED, web, stage.downloads)
        catalogue = nyu.catalogue_labelled(labelled, splits)
        if "raw" in places:
            folders = nyu.training_folders(catalogue)
            members = find_members(places["raw"], folders, web, stage.downloads)
            pairs, summary["raw"] = nyu.catalogue_raw(
                members, folders, source.max_gap_ms, source.max_missing_scenes
            )
            catalogue = pd.concat([catalogue, pairs])
            if missing := summary["raw"]["missing_folders"]:
                notice(f"source.raw lacks the training folders {', '.join(missing)}")
                notice(f"If you add them, {LIST_AGAIN}")

    stage.inputs.watch(path for path in links.iterdir() if path.is_symlink())
    write_table(out / "catalogue.csv", catalogue)
    write_json(out / "summary.json", summary)
    with atomic(out / "members.parquet") as partial:
        members.to_parquet(partial)
    stage.mark_downloads("files")


def checked(stage: Stage, source: Path, frames: pd.DataFrame) -> pd.DataFrame:
    """What `ptsn check` finds stops the run, but for frames that later stages can leave out."""
    fixed = stage.settings("source", SourceSettings).fixed_camera
    found = inspect(frames, stage.untracked("profile.depth", DepthRange), fixed, stage.workers)
    if faults := found.faults:
        more = f" (and {len(faults) - 1} more, which `ptsn check` lists)" * (len(faults) > 1)
        raise PipelineError(f"{source}: {faults[0]}{more}")
    if (blocks := cut_video(found.frames)) is not None:
        notice(f"One scene, so it is cut into blocks: {len(blocks)} of {len(frames)} frames stay")
        return blocks
    return found.frames


def render(stage: Stage, source: SourceSettings) -> dict[str, str]:
    assert source.rooms
    folder = stage.stores / "rendered"
    rooms.write_rooms(folder, source.rooms, stage.workers)
    names = {"raw": rooms.RAW, "labelled": rooms.LABELLED, "splits": rooms.SPLITS}
    return {key: str(folder / name) for key, name in names.items()}


def find_places(source: SourceSettings, links: Path) -> dict[str, str]:
    given = dataclasses.asdict(source)
    places = {key: locate(given[key]) for key in ("raw", "labelled", "splits") if given[key]}
    for key in ("labelled", "splits"):  # not raw: DVC would hash 429 GB
        if Path(places[key]).is_file():
            link(links / key, Path(places[key]))
    return places


def announce_size(stage: Stage, places: dict[str, str], web: Web) -> None:
    archives = list(remote_archives(places["raw"], web).values())
    labelled = nyu.LABELLED.size if is_url(places["labelled"]) else 0  # at most
    frames = stage.untracked("profile.sample", SampleSettings).frames
    estimate_room(archives, labelled, frames, stage.downloads, stage.stores)


def locate(location: str) -> str:
    return location if is_url(location) else str(users_path(location))


if __name__ == "__main__":
    run(main)
