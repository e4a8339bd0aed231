"""`ptsn project` and `ptsn dump`: frames as ordinary image files."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from pipeline.dataset.frame import Frame, region
from pipeline.dataset.store import TABLE, Store
from pipeline.disk import require_space
from pipeline.errors import PipelineError
from pipeline.files import atomic
from pipeline.parallel import in_threads, usable_cores
from pipeline.progress import progress_bar
from pipeline.sources.manifest import CAMERA
from pipeline.tables import read_table, write_table

_PNG_BYTES_A_FRAME = 700_000


def project_files(depth: Path, colour: Path, out: Path) -> None:
    from pipeline.sources.reading import project_pair  # brings numba

    frame = project_pair(depth.read_bytes(), colour.read_bytes())
    for name in ("depth", "rgb"):
        _write_png(out / f"{name}.png", frame[name])


def dump_profile(home: Path, profile: str, out: Path, augmented: bool) -> None:
    folders = {"train": "frames", "validation": "validation", "test": "test"}
    paths = {split: home / "data/stores" / profile / name for split, name in folders.items()}
    samples_path = home / "data" / profile / "augment/samples.csv"
    for needed in [path / TABLE for path in paths.values()] + [samples_path] * augmented:
        if not needed.exists():
            raise PipelineError(
                f"{needed} does not exist; run `dvc repro holdout augment` for {profile}"
            )
    if out.exists() and any(out.iterdir()):
        raise PipelineError(f"{out} is not empty")
    stores = {split: Store(path) for split, path in paths.items()}
    samples = read_table(samples_path) if augmented else None
    jobs = [
        (split, number)
        for split, store in stores.items()
        for number in range(len(samples if split == "train" and samples is not None else store))
    ]
    require_space({out: len(jobs) * _PNG_BYTES_A_FRAME})

    def write(job: tuple[str, int]) -> dict:
        split, number = job
        store, position = stores[split], number
        if split == "train" and samples is not None:
            position = samples.frame[number]
            frame = _augmented(store, samples[number : number + 1])
        else:
            frame = store[position]
        rows, columns = region(frame["window"])
        names = {kind: f"{split}/{kind}/{number:06}.png" for kind in ("rgb", "depth")}
        _write_png(out / names["rgb"], frame["rgb"][rows, columns])
        _write_png(out / names["depth"], frame.get("filled", frame["depth"])[rows, columns])
        camera = frame["camera"] - [0, 0, columns.start, rows.start]
        known = {} if np.isnan(camera).any() else dict(zip(CAMERA, camera, strict=True))
        return names | {"scene": store.table.scene[position], "split": split, **known}

    written = in_threads(write, jobs, usable_cores())
    manifest = pd.DataFrame(progress_bar("dump", len(jobs), iterable=written))
    write_table(out / "manifest.csv", manifest.astype(object).fillna(""))


def _augmented(store: Store, sample: pd.DataFrame) -> Frame:
    from pipeline.dataset.preview import augmented_images  # brings PyTorch

    frame = store[sample.frame.item()] | {"rgb": augmented_images(store, sample)[0]}
    if sample.flip.item():
        width = frame["depth"].shape[1]
        frame["depth"] = frame["depth"][:, ::-1]
        frame["camera"][2] = width - 1 - frame["camera"][2]
        frame["window"][2:] = width - frame["window"][:1:-1]
    return frame


def _write_png(path: Path, image: np.ndarray) -> None:
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    with atomic(path) as partial:
        partial.write_bytes(cv2.imencode(".png", pixels)[1].data)
