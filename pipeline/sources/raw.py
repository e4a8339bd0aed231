"""Finding NYU's raw recordings: in one zip, its parts or unpacked folders, near or far."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from pipeline.errors import PipelineError
from pipeline.files import walk
from pipeline.progress import notice
from pipeline.sources.archives import (
    MEMBER_COLUMNS,
    RECORDED_FILE,
    Archive,
    LocalArchive,
    list_members,
)
from pipeline.sources.downloads import download
from pipeline.sources.web import (
    NotFoundError,
    Remote,
    Web,
    file_name,
    is_url,
    public,
    sibling,
    within,
)

SINGLE_ZIP = "nyu_depth_v2_raw.zip"
_WHOLE_PARTS = (
    "basements cafe classrooms furniture_stores home_offices libraries office_kitchens "
    "playrooms reception_rooms studies study_rooms"
)
_NUMBERED_PARTS = {
    "bathrooms": 4,
    "bedrooms": 7,
    "bookstore": 3,
    "dining_rooms": 2,
    "kitchens": 3,
    "living_rooms": 4,
    "misc": 2,
    "offices": 2,
}
PARTS = sorted(
    [f"{name}.zip" for name in _WHOLE_PARTS.split()]
    + [f"{name}_part{n + 1}.zip" for name, count in _NUMBERED_PARTS.items() for n in range(count)]
)


def find_members(
    location: str, folders: Collection[str], web: Web, downloads: Path
) -> pd.DataFrame:
    """Where each recorded file of `folders` is. One that is there twice counts once."""
    loose: list[tuple] = []
    if is_url(location):
        archives = _on_server(location, web, downloads)
    else:
        archives, loose = _on_disk(Path(location), folders)
    tables = [pd.DataFrame(loose, columns=MEMBER_COLUMNS)]
    tables += [_list(archive, source, folders) for source, archive in archives.items()]
    members = pd.concat([table for table in tables if len(table)] or tables[:1])
    return members.drop_duplicates(["folder", "name"], ignore_index=True)


def _list(archive: Archive, source: str, folders: Collection[str]) -> pd.DataFrame:
    notice(f"Reading the directory of {public(source)}")
    try:
        return list_members(archive, source, folders)
    except PipelineError as fault:
        raise PipelineError(f"cannot list {public(source)}: {fault}") from None


def _on_disk(root: Path, folders: Collection[str]) -> tuple[dict[str, Archive], list[tuple]]:
    if root.is_file():
        return {str(root): LocalArchive(root)}, []
    if not root.is_dir():
        raise PipelineError(f"source.raw: {root} does not exist")
    zips, loose = [], []
    for parent, names in walk(root):
        zips += [Path(parent, n) for n in names if n.lower().endswith(".zip") and n[0] != "."]
        if Path(parent).name in folders:
            matches = filter(None, (RECORDED_FILE.search(f"{parent}/{name}") for name in names))
            loose += [(*found.groups(), found.string, -1, 0, 0, 0, 0) for found in matches]
    zips.sort(key=lambda path: (path.name != SINGLE_ZIP, path))
    return {str(path): LocalArchive(path) for path in zips}, loose


def remote_archives(url: str, web: Web) -> dict[str, Remote]:
    """The single zip is best: the parts lack five training folders."""
    if not file_name(url).lower().endswith(".zip"):
        url = within(url, SINGLE_ZIP)
    try:
        remotes = {url: web.open(url)}
    except NotFoundError:
        if not (remotes := _parts_beside(url, web)):
            raise
    if url in remotes and not remotes[url].serves_ranges:
        remotes = _parts_beside(url, web) or remotes  # smaller, and resumable one by one
    return remotes


def _on_server(url: str, web: Web, downloads: Path) -> dict[str, Archive]:
    remotes = remote_archives(url, web)
    whole = [source for source, remote in remotes.items() if not remote.serves_ranges]
    if whole:
        notice("The server ignores ranges, so its archives are downloaded whole")
    archives: dict[str, Archive] = {s: remote for s, remote in remotes.items() if s not in whole}
    for source in whole:
        path = download(
            web, source, downloads, lambda path: list_members(LocalArchive(path), "", ())
        )
        archives[str(path)] = LocalArchive(path)
    return archives


def _parts_beside(url: str, web: Web) -> dict[str, Remote]:
    parts = {}
    for name in PARTS if file_name(url) == SINGLE_ZIP else ():
        try:
            parts[sibling(url, name)] = web.open(sibling(url, name))
        except NotFoundError:
            continue  # the folders that it held are reported as missing
    return parts
