"""Which files of a folder are predictions, and of what. Nothing else there is ever replaced."""

import json
import os
import zlib
from pathlib import Path

from pipeline.errors import PipelineError
from pipeline.files import atomic

NAME = ".written-by-ptsn.jsonl"


class Ledger:
    """A line for each file written: its name, its content's checksum, and its photo."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._photos: dict[tuple[str, int], str] = {}
        if (self.folder / NAME).exists():
            for line in (self.folder / NAME).read_text().splitlines():
                if line.endswith("]"):  # else a full disk cut it short
                    name, checksum, photo = json.loads(line)
                    self._photos[name, checksum] = photo
        self.names = {name for name, _ in self._photos}

    def photo_of(self, name: str) -> str | None:
        """None unless that file is still as it was written."""
        if name not in self.names or not (self.folder / name).is_file():
            return None
        return self._photos.get((name, zlib.crc32((self.folder / name).read_bytes())))

    def require_free(self, name: str, photo: Path) -> None:
        """a.png beside a.jpg may be somebody's true depth."""
        if os.path.lexists(self.folder / name) and self.photo_of(name) != self._relative(photo):
            raise PipelineError(
                f"{self.folder / name} exists, and is not an earlier prediction of {photo}; "
                "choose another --out"
            )

    def write(self, name: str, photo: Path, content: bytes) -> None:
        with atomic(self.folder / name) as partial:
            partial.write_bytes(content)
            with (self.folder / NAME).open("a") as lines:
                lines.write("\n" + json.dumps([name, zlib.crc32(content), self._relative(photo)]))

    def _relative(self, photo: Path) -> str:
        return os.path.relpath(photo, self.folder)
