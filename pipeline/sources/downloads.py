"""Whole files from the web: resumed after a break, checked, and kept for good."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from pipeline.disk import require_space
from pipeline.errors import PipelineError
from pipeline.files import fingerprint
from pipeline.progress import progress_bar
from pipeline.sources.web import Remote, Web, combine, file_name, public


def _kept_at(folder: Path, url: str) -> Path:
    """Files of one name at two addresses may differ, so each address has its own folder."""
    address = filter(None, (public(url), urlsplit(url).query))
    return folder / "files" / fingerprint(*address) / (file_name(url) or "file")


def download(web: Web, url: str, folder: Path, check: Callable[[Path], object]) -> Path:
    """The file, from `url` or a mirror. `check` raises `PipelineError` on wrong content."""
    path = _kept_at(folder, url)
    path.parent.mkdir(parents=True, exist_ok=True)
    faults = []
    with FileLock(path.parent / ".lock"):
        if path.exists():
            with suppress(PipelineError):  # else it has been damaged since
                check(path)
                return path
        for candidate in web.candidates(url):
            try:
                _download_checked(Remote(web, candidate), path, check)
                return path
            except PipelineError as fault:
                faults.append(fault)
    raise combine(faults)


def _download_checked(remote: Remote, path: Path, check: Callable[[Path], object]) -> None:
    partial = path.with_name(f"{path.name}.{remote.size}.part")  # resumes only its own kind
    for last_try in (False, True):  # the damage may have happened on the way
        _complete(remote, partial, path.name)
        try:
            check(partial)
        except PipelineError as fault:
            partial.unlink()
            if last_try:
                cause = str(fault).replace(str(partial), "it")
                raise PipelineError(f"{public(remote.url)} is damaged: {cause}") from None
        else:
            partial.replace(path)
            return


def _complete(remote: Remote, partial: Path, title: str) -> None:
    with partial.open("ab" if remote.size else "wb") as file:
        held = file.tell()
        require_space({partial.parent: (remote.size or 0) - held})
        with progress_bar(title, remote.size or 0, "B", initial=held) as bar:
            for chunk in remote.chunks(held, remote.size):
                bar.update(file.write(chunk))
