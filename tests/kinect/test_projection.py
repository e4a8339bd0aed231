"""Expected values come from the official toolbox, run under GNU Octave."""

import hashlib

import numpy as np
import pytest

from pipeline.dataset.frame import to_millimetres
from pipeline.kinect.filling import fill_depth, neighbour_weights
from pipeline.kinect.projection import project_depth, undistort_colour

V, U = np.mgrid[:480, :640]


def test_depth_has_the_toolboxs_hash():
    codes = (800 + U // 4 + V // 8).astype(np.uint16)
    codes[150:300, 200:350], codes[50:90, 400:460] = 650, 2047
    codes[400:440, 100:160], codes[400:440, 300:340] = 1070, 550
    codes[(7 * U + 13 * V) % 997 == 0] = 2047
    depth = project_depth(codes)
    assert ((depth > 0).sum(), (depth == 10).sum()) == (240_610, 1_703)
    assert depth.sum() == pytest.approx(495_416.283, abs=1e-3)
    assert hashlib.sha256(to_millimetres(depth).tobytes()).hexdigest() == (
        "625ba5e7df408d3558d47442c6c80fa7736c427ee39b2dcde69710cb9e88c666"
    )


def test_colour_has_the_toolboxs_hash():
    rgb = undistort_colour((np.dstack([U + V, 3 * U, 5 * V]) % 256).astype(np.uint8))
    assert hashlib.sha256(rgb.tobytes()).hexdigest() == (
        "a13cf3ec8288f7cd6a814969a315875ae38356ec261b4b135ea7662bc736bd08"
    )


def test_a_near_square_moves_and_shrinks():
    codes = np.full((480, 640), 900, np.uint16)
    codes[100:200, 100:200], codes[0, 0] = 650, 2047
    depth = project_depth(codes)
    rows, columns = np.nonzero((depth > 0) & (depth < 0.8))
    assert 85 < np.ptp(rows) < 92
    assert 85 < np.ptp(columns) < 92
    assert rows.mean() > 165


def test_the_filling_weights_are_the_toolboxs():
    grey = np.array([[0, 0.1, 0.5, 0.9], [0.2, 0.2, 0.6, 1], [0, 0.3, 0.7, 0.8]])
    depth = np.array([1, 0, 0, 4, 1, 0, 0, 4, 2, 2, 0, 3])
    system = np.diag(1 + (depth > 0)) - neighbour_weights(grey, np.arange(12)).toarray()
    expected = [
        [1.126365, 1.252645, 2.509405, 3.918247],
        [1.216381, 1.409756, 2.782934, 3.885921],
        [1.656843, 1.704217, 2.949283, 3.007191],
    ]
    assert np.linalg.solve(system, depth) == pytest.approx(np.ravel(expected), abs=1e-6)


def test_filling_keeps_readings_and_follows_edges():
    rgb = np.zeros((20, 20, 3), np.uint8)
    rgb[:, 10:] = 255
    truth = np.where(rgb[..., 0], 5.0, 1.0)
    holed = truth.copy()
    holed[:8, 4:16] = 0
    filled = fill_depth(rgb, holed)
    assert np.array_equal(filled[holed > 0], truth[holed > 0])
    assert filled == pytest.approx(truth, abs=0.1)
    assert not fill_depth(rgb, np.zeros((20, 20))).any()
