"""Small hand-made frames, stores and manifests."""

import numpy as np
import pandas as pd
from PIL import Image

from pipeline.dataset.augment import AugmentSettings, plan_samples
from pipeline.dataset.batches import TrainingData
from pipeline.dataset.building import build_store
from pipeline.dataset.frame import DepthRange, make_frame
from pipeline.dataset.pyramid import PyramidSettings, make_pyramid
from pipeline.dataset.store import Store

CAMERA = (500.0, 500.0, 319.5, 239.5)


def frame_of(metres, **more):
    """A frame whose picture is brighter where it is farther."""
    depth = np.broadcast_to(metres, (480, 640)) if np.ndim(metres) < 2 else metres
    rgb = np.dstack([(depth * 25).clip(0, 255).astype(np.uint8)] * 3)
    return make_frame(rgb, CAMERA, depth=depth, **more)


def store_of(folder, frames, scene="scene"):
    numbers = range(len(frames))
    rows = pd.DataFrame({"id": [f"frame{n}" for n in numbers], "scene": scene, "n": numbers})
    build_store(folder, rows, lambda row: frames[row["n"]], workers=1)
    return Store(folder)


def training_data(folder, frames, samples=None):
    store, settings = store_of(folder / "frames", frames), PyramidSettings(fill="none")
    levels = [
        make_pyramid(store, settings, DepthRange(), {"position": n}) for n in range(len(frames))
    ]
    table = plan_samples(len(frames), AugmentSettings(samples=samples))
    return TrainingData(store, store_of(folder / "pyramid", levels), table, DepthRange())


def write_pair(folder, name, seed, size=(48, 64)):
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(random.integers(255, size=(*size, 3), dtype=np.uint8)).save(
        folder / f"{name}.png"
    )
    depth = random.integers(1000, 4000, size, dtype=np.uint16)
    Image.fromarray(depth).save(folder / f"{name}_depth.png")
    return f"{name}.png,{name}_depth.png"


def write_manifest(folder, scenes=5):
    """Two frames of each scene, with no split."""
    rows = [f"{write_pair(folder, f's{n // 2}_{n % 2}', n)},s{n // 2}" for n in range(2 * scenes)]
    (folder / "frames.csv").write_text("\n".join(["rgb,depth,scene", *rows, ""]))
    return folder / "frames.csv"
