"""Mending what DVC cannot recover from by itself. `make repro` and Snakemake do this first."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo, lock_repo  # not a public API, which is why DVC is pinned
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from dvc.utils import strictyaml

from pipeline.errors import PipelineError, errors_as_one_line
from pipeline.files import broken_links, read_json, remove
from pipeline.progress import notice
from workflow_scripts.stage import DVC_LOCK, LINKS, LOCKS


@contextmanager
def locked_repo() -> Iterator[Repo]:
    try:
        with Repo(_wait_for_lock=True) as repo, lock_repo(repo):
            yield repo
    except DvcException as error:
        raise PipelineError(f"DVC says: {error}") from None


def repair() -> None:
    with locked_repo():
        _restore_lock_file()
        _clear_cut_claims()
        _clear_stale_links()


def _restore_lock_file() -> None:
    """DVC rewrites it in place, so a kill or a full disk can cut it. Each stage keeps a copy."""
    if not DVC_LOCK.exists() or b"<<<<<<<" in DVC_LOCK.read_bytes() or _is_whole(DVC_LOCK):
        return  # a merge conflict is the user's to settle
    copies = sorted(LOCKS.glob(f"*.{DVC_LOCK}"), key=lambda path: -path.stat().st_mtime)
    DVC_LOCK.replace(aside := LOCKS.with_name(f".damaged-{DVC_LOCK}"))
    if latest := next(filter(_is_whole, copies), None):
        shutil.copyfile(latest, DVC_LOCK)
    notice(f"{DVC_LOCK} was cut short, so it is set back a stage; the cut one is {aside}")


def _is_whole(lock_file: Path) -> bool:
    try:
        strictyaml.load(str(lock_file), COMPILED_LOCKFILE_SCHEMA)
    except DvcException:
        return False
    return True


def _clear_cut_claims() -> None:
    """Its list of the paths that running stages hold is written in the same way."""
    if (claims := Path(".dvc/tmp/rwlock")).exists():
        try:
            read_json(claims)
        except ValueError:
            claims.unlink()


def _clear_stale_links() -> None:
    """DVC hashes what a link points at, but fails on a broken one and never sees where one leads.

    Without its links, `fetch` runs again.
    """
    for fetched in Path("data").glob("*/fetch"):
        links, manifest, folder = fetched / LINKS, fetched / "manifest", fetched / "folder"
        relinked = manifest.is_symlink() and manifest.resolve() != (links / "manifest").resolve()
        if relinked or broken_links(links) or broken_links(folder):
            for link in (links, manifest, folder):
                remove(link)


if __name__ == "__main__":
    with errors_as_one_line():
        repair()
