"""A contact sheet of the augmented set, drawn by the code that training uses."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image

from pipeline.dataset.store import Store
from pipeline.dataset.transforms import augment, changes_of
from pipeline.files import atomic

_COLUMNS, _ROWS = 7, 3
_TILE = (160, 120)


def augmented_images(frames: Store, samples: pd.DataFrame) -> np.ndarray:
    """uint8 [N, 480, 640, 3]."""
    images = torch.from_numpy(frames.read("rgb", samples.frame.to_numpy()))
    return augment([images], changes_of(samples))[0].round_().byte().numpy()


def write_preview(path: Path, frames: Store, samples: pd.DataFrame) -> None:
    """Each column shows one frame as it is, then its first changed copies."""
    positions = np.unique(np.linspace(0, len(frames) - 1, _COLUMNS).astype(int))
    columns = [samples[samples.frame == position].head(_ROWS) for position in positions]
    size = (len(columns) * _TILE[0], max(map(len, columns)) * _TILE[1])
    sheet = Image.new("RGB", size, "white")
    for x, column in enumerate(columns):
        for y, image in enumerate(augmented_images(frames, column)):
            sheet.paste(Image.fromarray(image).resize(_TILE), (x * _TILE[0], y * _TILE[1]))
    with atomic(path) as partial:
        sheet.save(partial, "JPEG", quality=85)
