"""Filling depth by colorization (Levin et al., 2004), with the toolbox's weights."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

_GREY = np.array([0.298936, 0.587043, 0.114021]) / 255
_ROWS = np.array([-1, -1, -1, 0, 0, 1, 1, 1])[:, None]
_COLUMNS = np.array([-1, 0, 1, -1, 1, -1, 0, 1])[:, None]


def fill_depth(rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Make each 0 the weighted mean of its neighbours. Measured pixels keep their values."""
    filled = depth.astype(np.float64).ravel()
    holes = np.flatnonzero(filled == 0)
    if len(holes) in (0, depth.size):
        return filled.reshape(depth.shape)
    weights = neighbour_weights(rgb @ _GREY, holes)
    system = sparse.identity(len(holes), format="csc") - weights[:, holes].tocsc()
    # Diagonally dominant with a symmetric pattern, so it needs no pivoting.
    solver = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, panel_size=1)
    measured = filled[filled > 0]
    filled[holes] = solver.solve(weights @ filled).clip(measured.min(), measured.max())
    return filled.reshape(depth.shape)


def neighbour_weights(grey: np.ndarray, pixels: np.ndarray) -> sparse.csr_array:
    """A row for each of `pixels`, over all pixels: its 3×3 neighbours by likeness in grey."""
    height, width = grey.shape
    rows, columns = pixels // width + _ROWS, pixels % width + _COLUMNS  # [8, pixels]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    neighbours = np.where(inside, rows * width + columns, pixels)
    step = grey.ravel()[neighbours] - grey.ravel()[pixels]
    squared, window = step**2, inside.sum(0) + 1
    variance = squared.sum(0) / window - (step.sum(0) / window) ** 2
    closest = np.where(inside, squared, np.inf).min(0)
    sigma = np.maximum(0.6 * variance, closest / np.log(100)).clip(min=2e-6)
    weights = np.exp(-squared / sigma) * inside
    weights /= weights.sum(0)
    starts = np.concatenate([[0], inside.sum(0).cumsum()])
    return sparse.csr_array(
        (weights.T[inside.T], neighbours.T[inside.T], starts), shape=(len(pixels), grey.size)
    )
