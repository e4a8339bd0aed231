"""Get the sampled frames that are not held yet, and nothing else."""

import pandas as pd

from pipeline.disk import require_space, size_in_words
from pipeline.files import link
from pipeline.progress import notice
from pipeline.sources.pool import Pool
from pipeline.sources.web import Web, WebSettings
from pipeline.tables import read_table, write_table
from workflow_scripts.stage import Stage, run

_STORED_BYTES_A_FRAME = 1_450_000  # its image, compressed depth, smaller levels and target


def main(stage: Stage) -> None:
    frames, pool = read_table(stage.data / "sample/frames.csv"), Pool(stage.downloads)
    members = pd.read_parquet(stage.data / "fetch/members.parquet")
    members.index = members.folder.astype(str) + "/" + members.name.astype(str)
    raw = frames[frames.kind == "raw"]
    members = members.loc[[*raw.depth, *raw.rgb]]
    lacking = pool.lacks(members)

    # DVC clears a store before its stage rebuilds it, so that room counts as free.
    built = [*stage.stores.glob("frames/*.h5"), *stage.stores.glob("pyramid/*.h5")]
    stores = max(
        0, len(frames) * _STORED_BYTES_A_FRAME - sum(path.stat().st_size for path in built)
    )
    download = int(lacking.packed.sum())
    notice(
        f"To fetch: {size_in_words(download)} in {len(lacking)} files. "
        f"Disk needed, with the stores: {size_in_words(download + stores)}"
    )
    require_space({pool.folder: download, stage.stores: stores})

    damaged = pool.add(lacking, Web(stage.untracked("web", WebSettings))) if len(lacking) else {}
    write_table(stage.data / "download/frames.csv", pool.index(frames, members, damaged))
    link(stage.data / "download/pool", pool.marker)  # so that DVC notices a deleted pool


if __name__ == "__main__":
    run(main)
