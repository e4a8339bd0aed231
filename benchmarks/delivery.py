"""The CPU time to deliver one training sample: from the stores, and from JPEG and PNG files."""

import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import torch
from PIL import Image

from benchmarks.stores import generated_data
from benchmarks.support import reference
from pipeline.models.device import choose_device

BATCH, LEVELS = 16, ("quarter", "half", "rgb")


class Decoding(torch.utils.data.Dataset):
    """The usual way: decode, convert to floats, flip, jitter and normalise."""

    def __init__(self, folder):
        self.folder, self.rows = folder, pd.read_csv(folder / "frames.csv")

    def __getitem__(self, n):
        image = np.asarray(Image.open(self.folder / self.rows.rgb[n]), np.float32) / 255
        depth = np.asarray(Image.open(self.folder / self.rows.depth[n]), np.float32) / 1000
        if random.random() < 0.5:
            image, depth = image[:, ::-1].copy(), depth[:, ::-1].copy()
        gamma, brightness, *gains = (random.uniform(0.9, 1.1) for _ in range(5))
        image = (image**gamma * brightness * np.float32(gains)).clip(0, 1)
        return (torch.from_numpy(image).permute(2, 0, 1) - 0.45) / 0.225, torch.from_numpy(depth)


def cpu_ms_a_sample(batches):
    """Of every thread. Also the memory that the process held."""
    start, process = time.process_time(), psutil.Process()
    held = [process.memory_info().rss for _ in batches]
    memory = [round(held[n] / 1e6) for n in (len(held) // 10, -1)]
    return 1000 * (time.process_time() - start) / (BATCH * len(held)), memory


if __name__ == "__main__":
    torch.set_num_threads(1)
    device, draw = choose_device("cpu"), np.random.default_rng(0)
    frames = int(sys.argv[1]) if sys.argv[1:] else 4000
    with tempfile.TemporaryDirectory() as folder:
        data = generated_data(Path(folder), frames, 2 * frames)
        order = draw.integers(2 * frames, size=(2000, BATCH))
        ours, memory = cpu_ms_a_sample(data.stored_batches(order, LEVELS, device))
        changed, _ = cpu_ms_a_sample(data.batches(order[:30], LEVELS, device))
    files = Decoding(reference() / "nyu/labelled")
    usual, _ = cpu_ms_a_sample(torch.utils.data.DataLoader(files, BATCH, sampler=range(320)))
    print(f"{frames} frames: {ours:.2f} ms against {usual:.1f} ms, {usual / ours:.0f}× as fast")
    print(f"{changed:.2f} ms with flip and colour on the CPU")
    print(f"MB held after a tenth of the batches, and at the end: {memory}")
