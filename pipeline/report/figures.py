"""The report's charts, as SVG."""

import io
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pipeline.runs.records import Record, curve

_COLOURS = [colormaps["tab20"](n) for n in (*range(0, 20, 2), *range(1, 20, 2))]
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "svg.fonttype": "none",
    "svg.hashsalt": "ptsn",
}


@rc_context(_STYLE)
def training_curves(trainings: dict[str, Record]) -> bytes:
    """A method that is fitted in one step has no loss curve, and shows as a level."""
    figure, axes = _row_of(3)
    charts = [
        ("train", "loss", "Training loss"),
        ("validation", "abs_rel", "Validation AbsRel"),
        ("validation", "d1", "Validation δ1"),
    ]
    for chart, (name, key, title) in zip(axes, charts, strict=True):
        for number, (model, record) in enumerate(trainings.items()):
            points, colour = curve(record, name), _COLOURS[number % len(_COLOURS)]
            if len(points) > 1:
                x, y = zip(*((point["samples"], point[key]) for point in points), strict=True)
                chart.plot(
                    x, y, marker="." if name == "validation" else "", color=colour, label=model
                )
            elif points and name == "validation":
                chart.axhline(points[0][key], linestyle="--", color=colour, label=model)
        chart.set(title=title, xlabel="Samples seen")
        chart.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    lines = {line.get_label(): line for chart in axes for line in chart.lines}
    figure.legend(
        handles=list(lines.values()), loc="outside right upper", frameon=False, fontsize=9
    )
    return _svg(figure)


@rc_context(_STYLE)
def data_charts(summary: dict[str, Any]) -> bytes:
    labels = {
        "depth_m": "Depth (m)",
        "holes_percent": "Holes inside the rim (%)",
        "gap_ms": "Colour to depth (ms)",
    }
    histograms = {key: label for key, label in labels.items() if summary[key]["counts"]}
    figure, (scenes, *others) = _row_of(1 + len(histograms))
    scenes.stairs(sorted(summary["frames_per_scene"].values(), reverse=True), fill=True)
    scenes.set(xlabel="Scenes, largest first", ylabel="Frames")
    for chart, (key, label) in zip(others, histograms.items(), strict=True):
        counts = np.array(summary[key]["counts"])
        edges = np.arange(len(counts) + 1) * summary[key]["width"]
        chart.stairs(100 * counts / counts.sum(), edges, fill=True)
        chart.set(xlabel=label, ylabel="% of readings" if key == "depth_m" else "% of frames")
    return _svg(figure)


@rc_context(_STYLE)
def error_maps(grids: dict[str, list[list[float | None]]]) -> bytes:
    """Each has its own scale: they show where a model errs, and the tables how much."""
    rows = -(-len(grids) // 4)
    figure = Figure(figsize=(11, 2 * rows), layout="constrained")
    for number, (name, grid) in enumerate(grids.items(), start=1):
        chart = figure.add_subplot(rows, 4, number, xticks=[], yticks=[], title=name)
        shown = chart.imshow(np.array(grid, float), cmap="magma", vmin=0, interpolation="none")
        figure.colorbar(shown, shrink=0.8)
    return _svg(figure)


def _row_of(charts: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(11, 2.9), layout="constrained")
    return figure, list(figure.subplots(1, charts, squeeze=False)[0])


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
