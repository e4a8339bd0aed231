"""Zip archives, on a disk or a server, read one member at a time."""

import io
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Collection
from operator import attrgetter
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from pipeline.errors import DamagedFrameError, PipelineError
from pipeline.kinect.recording import FILE_NAME
from pipeline.progress import progress_bar

# Where each recorded file is. For one in no archive, `source` is its path and `offset` is -1;
# one in an archive also has `end` and `source_size`.
MEMBER_COLUMNS = ["folder", "name", "source", "offset", "packed", "size", "crc", "method"]
RECORDED_FILE = re.compile(rf"(?:^|/)([^/]+)/({FILE_NAME})$")

_DETAILS = attrgetter("header_offset", "compress_size", "file_size", "CRC", "compress_type")
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # signature, then the lengths of name and extra field
_LONGEST_HEADER = _LOCAL_HEADER.size + 2 * 0xFFFF
_DIRECTORY_PIECE = 1 << 23
_LARGEST_MEMBER = 1 << 21  # a frame is under 1 MB


class Archive(Protocol):
    size: int | None

    def read(self, start: int, stop: int) -> bytes: ...


class LocalArchive:
    """Only ever read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size: int | None = path.stat().st_size

    def read(self, start: int, stop: int) -> bytes:
        with self.path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), stop - start, start)


def list_members(archive: Archive, source: str, folders: Collection[str]) -> pd.DataFrame:
    """The recorded files in `folders`, at whatever depth those lie."""
    try:
        with zipfile.ZipFile(_Seekable(archive)) as opened:
            entries, directory_start = opened.infolist(), opened.start_dir
        if any(entry.header_offset < 0 for entry in entries):
            raise ValueError("a member lies before its start")
    except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error) as error:
        raise PipelineError(f"it is not a whole zip archive ({error})") from None
    rows = [
        (*found.groups(), source, *_DETAILS(entry))
        for entry in entries
        if entry.filename.rpartition("/")[0].rpartition("/")[2] in folders
        and (found := RECORDED_FILE.search(entry.filename))
    ]
    members = pd.DataFrame(rows, columns=MEMBER_COLUMNS).assign(source_size=archive.size)
    # The directory omits the length of a member's own header, but the next member bounds it.
    starts = np.sort([*(entry.header_offset for entry in entries), directory_start])
    following = starts[np.searchsorted(starts, members.offset, side="right").clip(max=len(entries))]
    members["end"] = np.minimum(following, members.offset + members.packed + _LONGEST_HEADER)
    if unreadable := set(members.method) - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise PipelineError(f"its compression method {unreadable.pop()} is not deflate; unpack it")
    return members


def read_as_gzip(archive: Archive, member: dict[str, int]) -> bytes:
    """A member, checked against its CRC. Both formats hold deflate, so nothing is repacked."""
    if max(member["size"], member["packed"]) > _LARGEST_MEMBER:
        raise DamagedFrameError(f"it holds {member['size']} bytes, too many for a frame")
    record = archive.read(member["offset"], int(member["end"])).ljust(_LOCAL_HEADER.size)
    signature, *lengths = _LOCAL_HEADER.unpack_from(record)
    if signature != b"PK\x03\x04":
        raise DamagedFrameError("its header in the archive is damaged")
    start = _LOCAL_HEADER.size + sum(lengths)
    packed = record[start : start + member["packed"]]
    if member["method"] == zipfile.ZIP_STORED:
        packed = zlib.compress(packed, 1, wbits=-15)
    gzipped = b"\x1f\x8b\x08\0\0\0\0\0\0\xff" + packed + gzip_trailer(member)
    try:
        unpacker = zlib.decompressobj(wbits=31)
        unpacker.decompress(gzipped, _LARGEST_MEMBER + 1)
        if unpacker.eof:
            return gzipped
    except zlib.error:
        pass
    raise DamagedFrameError("it fails the archive's CRC")


def gzip_trailer(member: dict[str, int]) -> bytes:
    return struct.pack("<II", member["crc"], member["size"] & 0xFFFFFFFF)


class _Seekable(io.RawIOBase):
    """What `zipfile` needs to read a directory. Unbuffered, so it fetches no more."""

    def __init__(self, archive: Archive) -> None:
        self.archive, self.size, self.position = archive, archive.size or 0, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        position = offset + (0, self.position, self.size)[whence]
        if position < 0:
            raise OSError("before the start of the file")
        self.position = position
        return position

    def read(self, size: int = -1) -> bytes:
        stop = self.size if size < 0 else min(self.position + size, self.size)
        starts = range(self.position, stop, _DIRECTORY_PIECE)
        shown = progress_bar(
            "directory", len(starts), "piece", iterable=starts, disable=len(starts) < 2
        )
        data = b"".join(self.archive.read(at, min(at + _DIRECTORY_PIECE, stop)) for at in shown)
        self.position += len(data)
        return data
