"""Pictures of predictions: image, prediction, truth and error, with scales in metres."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from pipeline.files import atomic


class Example(NamedTuple):
    scene: str
    rgb: np.ndarray
    prediction: np.ndarray
    truth: np.ndarray  # 0 where there is none
    abs_rel: float | None = None  # to be shown


def draw_panels(path: Path, examples: list[Example]) -> None:
    """The scales come from the truth alone, so every model's picture has the same."""
    truths = np.concatenate([example.truth[::4, ::4].ravel() for example in examples])
    far = math.ceil(2 * np.percentile(truths[truths > 0], 99.5)) / 2 if truths.any() else 1
    depth = {"cmap": colormaps["viridis"].with_extremes(bad="0.85"), "vmin": 0, "vmax": far}
    error = {"cmap": colormaps["magma"].with_extremes(bad="0.85"), "vmin": 0, "vmax": far / 4}

    height = 2.15 * len(examples) + 1  # inches, of which 0.3 for titles and 0.7 for the scales
    figure = Figure(figsize=(11.6, height), dpi=100)
    margins = {"left": 0.03, "right": 0.99, "top": 1 - 0.3 / height, "bottom": 0.7 / height}
    rows = figure.subplots(
        len(examples), 4, squeeze=False, gridspec_kw=margins | {"wspace": 0.02, "hspace": 0.02}
    )
    for axes, example in zip(rows, examples, strict=True):
        truth = np.ma.masked_equal(example.truth, 0)
        axes[0].imshow(example.rgb[::2, ::2])
        axes[1].imshow(example.prediction[::2, ::2], **depth)
        depths = axes[2].imshow(truth[::2, ::2], **depth)
        errors = axes[3].imshow(abs(example.prediction - truth)[::2, ::2], **error)
        axes[0].set_ylabel(example.scene[:28], parse_math=False)
        if example.abs_rel is not None:
            axes[3].text(4, 18, f"AbsRel {example.abs_rel:.3f}", color="white")
        for panel in axes:
            panel.set(xticks=[], yticks=[], frame_on=False)
    for panel, title in zip(rows[0], ("Image", "Prediction", "Truth", "Error"), strict=True):
        panel.set_title(title)
    for shown, left, width, label in (
        (depths, 0.28, 0.46, "Depth (m); grey has no reading"),
        (errors, 0.765, 0.215, "Absolute error (m)"),
    ):
        bar = figure.add_axes((left, 0.48 / height, width, 0.13 / height))
        figure.colorbar(shown, bar, orientation="horizontal", label=label, extend="max")
    with atomic(path) as partial:
        figure.savefig(partial, format="jpeg", pil_kwargs={"quality": 90})
