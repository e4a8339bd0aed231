"""Drawing what a method shows of its own workings."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from pipeline.files import atomic, write_json
from pipeline.models.method import Curve, Method
from pipeline.runs.records import TITLES

_MOST_TILES, _TILES_A_ROW = 100, 20


@torch.no_grad()
def draw_exhibits(folder: Path, model: Method, image: Tensor) -> None:
    """As 1.png and so on, with their titles by file name."""
    titles = {}
    with atomic(folder) as draft:
        draft.mkdir()
        for number, (title, exhibit) in enumerate(model.exhibits(image).items(), start=1):
            if isinstance(exhibit, Curve):
                figure = _curve(exhibit)
            else:
                figure = _maps(image, exhibit) if isinstance(exhibit, dict) else _tiles(exhibit)
            figure.savefig(draft / f"{number}.png")
            titles[f"{number}.png"] = title
        write_json(draft / TITLES, titles)


def _curve(curve: Curve) -> Figure:
    figure = Figure(figsize=(11, 3), layout="constrained")
    chart = figure.add_subplot(xlabel=curve.x, ylabel=curve.y)
    chart.plot(range(1, len(curve.values) + 1), curve.values.cpu())
    chart.grid(alpha=0.3)
    return figure


def _maps(image: Tensor, maps: dict[str, Tensor]) -> Figure:
    figure = Figure(figsize=(11, 2.4), layout="constrained")
    panels = figure.subplots(1, 1 + len(maps), subplot_kw={"xticks": [], "yticks": []})
    panels[0].imshow(image[::2, ::2].cpu())
    for panel, (name, metres) in zip(panels[1:], maps.items(), strict=True):
        figure.colorbar(panel.imshow(metres.cpu()), location="bottom", label=f"{name} (m)")
    return figure


def _tiles(tiles: Tensor) -> Figure:
    """Each is scaled to its own greatest value, with 0 as mid-grey."""
    shown = tiles[:_MOST_TILES].expand(-1, 3, -1, -1).permute(0, 2, 3, 1).cpu().numpy()
    shown = 0.5 + shown / (2 * abs(shown).max((1, 2, 3), keepdims=True) + 1e-12)
    shown = np.pad(
        shown, ((0, -len(shown) % _TILES_A_ROW), (0, 1), (0, 1), (0, 0)), constant_values=1
    )
    sheet = np.vstack([np.hstack(row) for row in shown.reshape(-1, _TILES_A_ROW, *shown.shape[1:])])
    figure = Figure(figsize=(11, 11 * sheet.shape[0] / sheet.shape[1]))
    figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[]).imshow(
        sheet, interpolation="nearest"
    )
    return figure
