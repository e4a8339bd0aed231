"""Every run record that a project has held. DVC keeps only each model's latest in view."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from pipeline.files import atomic, write_json
from pipeline.runs.records import EXAMPLES, NAME, Record, attempt_of, read_record

KINDS = ("training", "scores")


class Journal:
    """`home` holds the journal. `workspace` differs from it only in a queued DVC experiment."""

    def __init__(self, home: Path, workspace: Path) -> None:
        self.home, self.workspace = home.resolve(), workspace
        self.folder = self.home / "data" / "runs"
        self.folder.mkdir(parents=True, exist_ok=True)

    def collect(self) -> set[str]:
        """Take in the workspace's records, and return their ids."""
        with FileLock(self.folder / ".lock"):
            return set(self._collect())

    def _collect(self) -> Iterator[str]:
        for kind in KINDS:
            for path in self.workspace.glob(f"data/*/{kind}/*/{NAME}"):
                try:
                    record = read_record(path)
                    kept = self.path(kind, record["id"])
                    if kind == "scores" and not self.examples(record).exists():
                        with atomic(self.examples(record)) as partial:
                            shutil.copyfile(path.with_name(EXAMPLES), partial)
                except FileNotFoundError:  # DVC has just cleared it, to run its stage again
                    continue
                if not kept.exists() or _is_ahead(record, read_record(kept)):
                    write_json(kept, record)
                yield record["id"]

    def path(self, kind: str, record_id: str) -> Path:
        return self.folder / kind / f"{record_id}.json"

    def read(self, kind: str) -> list[Record]:
        """Oldest first."""
        records = [read_record(path) for path in (self.folder / kind).glob("[!.]*.json")]
        return sorted(records, key=lambda record: record.get("started") or record["time"])

    def examples(self, scoring: Record) -> Path:
        return self.folder / "scores" / f"{scoring['id']}.jpg"

    def model_file(self, training: Record) -> Path:
        """Where these weights are, unless a later training has replaced them."""
        name = f"{training['model']}.safetensors"
        return self.workspace / "data" / training["profile"] / "models" / name


def _is_ahead(record: Record, kept: Record) -> bool:
    """A training grows until it has finished, and may be resumed. A scoring never changes."""
    if "status" not in record:
        return False
    return kept["status"] == "running" or attempt_of(record) > attempt_of(kept)
