"""The catalogue of a manifest or a layout. Its images are linked into a folder that DVC watches."""

from pathlib import Path

import pandas as pd

from pipeline.files import fingerprint, link
from pipeline.parallel import in_threads
from pipeline.progress import progress_bar
from pipeline.sources.catalogue import as_catalogue, content_digest


def catalogue_files(frames: pd.DataFrame, links: Path, workers: int) -> pd.DataFrame:
    def watch(frame: dict) -> dict[str, str]:
        entry = {}
        for column in ("rgb", "depth"):
            path = links / f"{fingerprint(frame['id'], column)[:10]}-{frame[column].name[-48:]}"
            link(path, frame[column])
            entry[column] = str(path)
        return entry | {"digest": content_digest([frame["rgb"], frame["depth"]])}

    watched = in_threads(watch, frames.to_dict("records"), workers)
    entries = pd.DataFrame(progress_bar("links", len(frames), iterable=watched))
    frames = frames.assign(**entries, folder=[str(Path(name).parent) for name in frames.id])
    return as_catalogue(frames.sort_values("id"), "files")
