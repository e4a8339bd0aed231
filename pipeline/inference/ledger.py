"""Which files of a folder are predictions, and of what. Nothing else there is ever replaced."""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import PipelineError
from pipeline.files import atomic

NAME = ".written-by-ptsn.jsonl"


class Origin(NamedTuple):
    photo: str
    seen: bool  # the model trained on that photo, or on a near copy


class Ledger:
    """A line for each file written: its name, its content's checksum, and its origin."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._origins: dict[tuple[str, int], Origin] = {}
        if (self.folder / NAME).exists():
            for line in (self.folder / NAME).read_text().splitlines():
                with suppress(ValueError):  # a full disk cut it short
                    name, checksum, *origin = json.loads(line)
                    self._origins[name, checksum] = Origin(*origin)
        self.names = {name for name, _ in self._origins}

    def origin_of(self, name: str) -> Origin | None:
        """None unless that file is still as it was written."""
        if name not in self.names or not (self.folder / name).is_file():
            return None
        return self._origins.get((name, zlib.crc32((self.folder / name).read_bytes())))

    def require_free(self, name: str, photo: Path) -> None:
        """a.png beside a.jpg may be somebody's true depth."""
        origin = self.origin_of(name)
        is_own = origin and origin.photo == self._relative(photo)
        if os.path.lexists(self.folder / name) and not is_own:
            raise PipelineError(
                f"{self.folder / name} exists, and is not an earlier prediction of {photo}; "
                "choose another --out"
            )

    def write(self, name: str, photo: Path, content: bytes, seen: bool) -> None:
        line = json.dumps([name, zlib.crc32(content), self._relative(photo), seen])
        with atomic(self.folder / name) as partial:
            partial.write_bytes(content)
            with (self.folder / NAME).open("a") as lines:
                lines.write("\n" + line)

    def _relative(self, photo: Path) -> str:
        return os.path.relpath(photo, self.folder)
