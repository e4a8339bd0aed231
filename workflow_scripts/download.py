"""Get the sampled frames that are not held yet, and nothing else."""

import pandas as pd

from pipeline.sources.budget import require_room
from pipeline.sources.pool import Pool
from pipeline.sources.web import Web, WebSettings
from pipeline.tables import read_table, write_table
from workflow_scripts.stage import Stage, run


def main(stage: Stage) -> None:
    frames, pool = read_table(stage.data / "sample/frames.csv"), Pool(stage.downloads)
    members = pd.read_parquet(stage.data / "fetch/members.parquet")
    members.index = members.folder.astype(str) + "/" + members.name.astype(str)
    raw = frames[frames.kind == "raw"]
    members = members.loc[[*raw.depth, *raw.rgb]]
    lacking = pool.lacks(members)
    title = f"{len(frames)} frames"
    require_room(title, int(lacking.packed.sum()), len(frames), stage.downloads, stage.stores)

    damaged = pool.add(lacking, Web(stage.untracked("web", WebSettings)))
    write_table(stage.data / "download/frames.csv", pool.index(frames, members, damaged))
    stage.mark_downloads("frames")


if __name__ == "__main__":
    run(main)
