"""From a zip directory of NYU's real size, over HTTP, to the sample and the augmentation table."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import support
from pipeline.sources.rooms.writing import RAW
from tests.support.server import FileServer

# `augment` reads only the number of frames, and this archive has none to store.
AUGMENT = """
from pathlib import Path
from pipeline.dataset.augment import AugmentSettings, plan_samples
from pipeline.tables import write_table
write_table(Path("samples.csv"), plan_samples(47_000, AugmentSettings(samples=120_000)))
"""

if __name__ == "__main__":
    real = pd.read_csv(support.reference() / "nyu/raw/folders.csv")
    folders = [*real.folder, *(f"other_{n:04}" for n in range(590 - len(real)))]
    lengths = [60 + 1260 * (7 * n % 590) // 590 for n in range(590)]  # 407,000 frames in all
    with tempfile.TemporaryDirectory() as scratch, FileServer() as server:
        files = Path(scratch)
        names = (n for f in zip(folders, lengths, strict=True) for n in support.recording_names(*f))
        _, directory = support.write_archive(files / RAW, names, hollow=True)
        support.write_labelled(files, real.dropna().to_numpy())
        project = support.paper_project(files / "project", server, files, 47_000, 120_000)

        costs = {stage: support.run_stage(project, stage) for stage in ("fetch", "split", "sample")}
        costs["augmentation table"] = support.cost_of(project, "python", "-c", AUGMENT)
        print(f"{5 * sum(lengths):,} members, a directory of {directory / 1e6:.0f} MB")
        print(pd.DataFrame(costs.values(), index=costs).round(1))
        print(f"In all {sum(cost.seconds for cost in costs.values()):.0f} s")
        print(pd.read_csv(project / "data/paper/split/scenes.csv").split.value_counts().to_dict())
        for table in ("data/paper/sample/frames.csv", "samples.csv"):
            print(f"{table}: {len(pd.read_csv(project / table)):,} rows")
