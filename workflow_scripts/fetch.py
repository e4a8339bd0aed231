"""Catalogue the source's frames. For the demo, render them first."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.files import atomic, link, write_json
from pipeline.progress import notice
from pipeline.sources import nyu
from pipeline.sources.archives import MEMBER_COLUMNS
from pipeline.sources.linked import catalogue_manifest
from pipeline.sources.raw import find_members
from pipeline.sources.rooms import writing as rooms
from pipeline.sources.settings import SourceSettings
from pipeline.sources.web import Web, WebSettings, is_url
from pipeline.tables import write_table
from workflow_scripts.stage import HOME, Stage, run


def main(stage: Stage) -> None:
    source, out = stage.settings("source", SourceSettings), stage.data / "fetch"
    summary: dict[str, Any] = {"synthetic": bool(source.rooms)}
    members = pd.DataFrame(columns=MEMBER_COLUMNS)
    # DVC follows these links, and so notices when one of the user's files changes.
    source_link, links = out / "source", out / "links"
    rendered = stage.stores / "rendered"
    write_json(rendered / "rooms.json", source.rooms and dataclasses.asdict(source.rooms))

    if source.manifest:
        manifest = Path(locate(source.manifest))
        catalogue = catalogue_manifest(manifest, links, stage.workers)
        link(source_link, manifest.resolve())
        link(links / "manifest.csv", manifest)
        stage.watch(links.iterdir())
    else:
        if source.rooms:
            rooms.write_rooms(rendered / "nyu", source.rooms, stage.workers)
            names = {"raw": rooms.RAW, "labelled": rooms.LABELLED, "splits": rooms.SPLITS}
            places = {key: str(rendered / "nyu" / name) for key, name in names.items()}
        else:
            given = dataclasses.asdict(source)
            places = {
                key: locate(given[key]) for key in ("raw", "labelled", "splits") if given[key]
            }
            stage.watch(Path(place) for place in places.values() if Path(place).is_file())

        web = Web(stage.untracked("web", WebSettings))
        link(links / "splits.mat", nyu.obtain(places["splits"], nyu.SPLITS, web, stage.downloads))
        link(source_link, nyu.obtain(places["labelled"], nyu.LABELLED, web, stage.downloads))
        catalogue = nyu.catalogue_labelled(source_link, links / "splits.mat")
        if "raw" in places:
            folders = nyu.training_folders(catalogue)
            members = find_members(places["raw"], folders, web, stage.downloads)
            pairs, summary["raw"] = nyu.catalogue_raw(
                members, folders, source.max_gap_ms, source.max_missing_scenes
            )
            catalogue = pd.concat([catalogue, pairs])
            if missing := summary["raw"]["missing_folders"]:
                notice(f"source.raw lacks the training folders {', '.join(missing)}")

    write_table(out / "catalogue.csv", catalogue)
    write_json(out / "summary.json", summary)
    with atomic(out / "members.parquet") as partial:
        members.to_parquet(partial)


def locate(location: str) -> str:
    return location if is_url(location) else str(HOME / Path(location).expanduser())


if __name__ == "__main__":
    run(main)
