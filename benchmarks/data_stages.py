"""Every data stage through `dvc repro`, over HTTP, on 470 and on 4,700 copies of a real pair."""

import os
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import support
from benchmarks.everything import DATA_STAGES as STAGES
from pipeline.sources.rooms.writing import LABELLED, RAW, SPLITS
from tests.support.server import FileServer

PER_FRAME = ["download", "project", "pyramid"]
SCENES = [(f"s{n}a", f"s{n}", "train" if n < 21 else "test") for n in range(23)]
GROWING = (
    "data/downloads/frames",
    "data/stores/paper/frames",
    "data/stores/paper/pyramid",
    "data/paper",
    ".dvc",
)
# The labelled file; 700 held-out frames; weights in the workspace, DVC's cache and MLflow, twice.
FIXED_GB = 2.97 + 700 * 1.4e-3 + 6 * 0.3


def gigabytes(folder):
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) * 512 / 1e9


def measure(frames):
    with tempfile.TemporaryDirectory() as scratch, FileServer() as server:
        files = Path(scratch)
        names = (n for scene in SCENES for n in support.recording_names(scene[0], frames // 18))
        pair, directory = support.write_archive(files / RAW, names)
        support.write_labelled(files, SCENES)
        project = support.paper_project(
            files / "project", server, files, frames, frames * 120 // 47
        )
        os.sync()
        costs = pd.DataFrame([support.run_stage(project, stage) for stage in STAGES], index=STAGES)
        assert len(pd.read_csv(project / "data/stores/paper/frames/frames.csv")) == frames

        whole_files = sum((files / name).stat().st_size for name in (LABELLED, SPLITS))
        served = (server.bytes_served - whole_files) / (frames * pair + directory)
        cpu_ms = 1000 * costs.cpu_seconds[PER_FRAME].sum() / frames
        sizes = {name: round(gigabytes(project / name) * 47_000 / frames, 1) for name in GROWING}
        print(f"\n{frames} frames\n{costs.round(1)}")
        print(f"Bytes served: {served:.4f}× the members and the directory")
        print(f"CPU a frame, from member to pyramid: {cpu_ms:.1f} ms")
        print(f"GB at 47,000 frames: {sizes}; {sum(sizes.values()) + FIXED_GB:.0f} with the rest")

        if frames > 1000:
            with project.params() as params:
                params["machine"]["workers"] = 1
            project.run("python", "-m", "workflow_scripts.check")
            for stage in ("project", "pyramid"):
                alone = support.run_stage(project, stage).seconds
                print(f"{stage}, one worker: {alone:.1f} s, {alone / costs.seconds[stage]:.2f}×")
        return costs


if __name__ == "__main__":
    small, large = measure(470), measure(4700)
    print(f"\nTen times the frames: {large.seconds.sum() / small.seconds.sum():.1f}× the time")
    print(f"Peak memory: at most {(large.peak_mb / small.peak_mb).max():.2f}×, stage by stage")
