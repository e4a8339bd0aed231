"""Fetched frames, kept for good: one gzip file for each, named with its CRC.

Files are only ever added, and each appears whole or not at all.
"""

import os
import uuid
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.errors import DamagedFrameError, PipelineError
from pipeline.parallel import in_threads
from pipeline.progress import progress_bar
from pipeline.sources.archives import Archive, LocalArchive, gzip_trailer, read_as_gzip
from pipeline.sources.catalogue import LIST_AGAIN
from pipeline.sources.web import Web, is_url, public

FORMAT = "1"
_READS_BEFORE_DAMAGED = 3  # one bad CRC may be the connection's fault
_NO_LONGER_CHANCE = 32  # damaged files in a row


class Pool:
    def __init__(self, downloads: Path) -> None:
        self.folder = downloads / "frames"
        self.marker = self.folder / "FORMAT"
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.marker.exists():
            _publish(self.marker, f"{FORMAT}\n".encode())
        if (found := self.marker.read_text().strip()) != FORMAT:
            raise PipelineError(f"{self.folder} has format {found}; upgrade ptsn-depth to use it")

    def path(self, member: dict[str, Any]) -> Path:
        if member["offset"] < 0:  # the user's own file, read where it is
            return Path(member["source"])
        return self.folder / member["folder"] / f"{member['name']}.{member['crc']:08x}.gz"

    def lacks(self, members: pd.DataFrame) -> pd.DataFrame:
        lacking = [not self._holds(member) for member in members.to_dict("records")]
        return members.loc[lacking]

    def add(self, members: pd.DataFrame, web: Web) -> dict[str, str]:
        """Fetch `members`, in the archives' order. Returns the cause for each damaged one."""
        if members.empty:
            return {}
        members = members.sort_values(["source", "offset"])
        sizes = members.groupby("source").source_size.first()
        archives = {source: _reopen(source, size, web) for source, size in sizes.items()}
        rows = members.to_dict("records")
        causes = in_threads(
            lambda row: self._add(row, archives[row["source"]]), rows, web.settings.connections
        )
        damaged, in_a_row = {}, 0
        with progress_bar("download", int(members.packed.sum()), "B") as bar:
            for member, cause in zip(rows, causes, strict=True):
                in_a_row = in_a_row + 1 if cause else 0
                if in_a_row == _NO_LONGER_CHANCE:
                    raise PipelineError(
                        f"{in_a_row} files in a row from {public(member['source'])} are damaged, "
                        f"so the archive or the connection is at fault ({cause})"
                    )
                if cause:
                    damaged[_key(member)] = cause
                bar.update(member["packed"])
        return damaged

    def index(
        self, frames: pd.DataFrame, members: pd.DataFrame, damaged: dict[str, str]
    ) -> pd.DataFrame:
        """`frames` with the paths of their files, and a `cause` for each that has none."""
        paths = {_key(member): str(self.path(member)) for member in members.to_dict("records")}
        pairs = zip(frames.depth, frames.rgb, strict=True)
        return frames.assign(
            cause=[damaged.get(depth) or damaged.get(rgb, "") for depth, rgb in pairs],
            depth=[paths.get(name, name) for name in frames.depth],
            rgb=[paths.get(name, name) for name in frames.rgb],
        )

    def _add(self, member: dict[str, Any], archive: Archive) -> str | None:
        for _ in range(_READS_BEFORE_DAMAGED):
            try:
                _publish(self.path(member), read_as_gzip(archive, member))
                return None
            except DamagedFrameError as damage:
                cause = f"{member['name']}: {damage}"
        return cause

    def _holds(self, member: dict[str, Any]) -> bool:
        if member["offset"] < 0:
            return True
        try:
            with self.path(member).open("rb") as file:  # a power cut can leave it short
                file.seek(-8, os.SEEK_END)
                return file.read() == gzip_trailer(member)
        except OSError:
            return False


def _reopen(source: str, size: int, web: Web) -> Archive:
    """Offsets hold only for the archive that was listed, not for a mirror's repacked copy."""
    archive: Archive = web.open(source) if is_url(source) else LocalArchive(Path(source))
    if archive.size != size:
        raise PipelineError(f"{public(source)} is not the archive that was listed; {LIST_AGAIN}")
    return archive


def _key(member: dict[str, Any]) -> str:
    return f"{member['folder']}/{member['name']}"


def _publish(path: Path, data: bytes) -> None:
    """Like `files.atomic`, but safe beside another project's run that shares the pool."""
    path.parent.mkdir(exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
