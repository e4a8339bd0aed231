"""Writing files so that a reader never meets half of one, and naming them by content."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place for a file or a folder, which becomes `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{path.name}")
    remove(partial)  # what a killed attempt left
    try:
        yield partial
        if partial.is_dir():
            remove(path)
        partial.replace(path)
    finally:
        remove(partial)


def remove(path: Path) -> None:
    """Delete a file, a folder or a link, but never what a link points at."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def link(path: Path, target: Path) -> None:
    """Point `path` at `target`. A link within the working folder survives moving it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    target, parent = target.absolute(), path.parent.resolve()
    inside = target.is_relative_to(Path.cwd()) and parent.is_relative_to(Path.cwd())
    path.symlink_to(os.path.relpath(target, parent) if inside else target)


def walk(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Each real folder once, with its files' names: through links, but for hidden folders."""
    entered = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        fresh = (real := os.path.realpath(parent)) not in entered
        entered.add(real)
        folders[:] = sorted(name for name in folders if fresh and name[0] != ".")
        if fresh:
            yield parent, sorted(names)


def files_under(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, names in walk(folder) for name in names]


def broken_links(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("[!.]*") if path.is_symlink() and not path.exists()]


def write_json(path: Path, value: object) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(value, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*values: object) -> str:
    """A short, stable name for plain values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
