"""Undistorting and projecting one real pair, against vectorised NumPy with its maps precomputed."""

import timeit

import numpy as np

from benchmarks.support import real_pair
from pipeline.kinect import projection
from pipeline.kinect.calibration import COLOUR, DEPTH, ROTATION, TRANSLATION
from pipeline.kinect.recording import decode_colour, decode_disparity


def maps(lens):
    first, across, down = map(np.ravel, projection._taps(lens))
    inside = first >= 0
    first, across, down = first[inside], across[inside], down[inside]
    weights = [(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across]
    return inside, first + np.array([[0], [1], [640], [641]]), np.array(weights)


COLOUR_MAPS, DEPTH_MAPS = maps(COLOUR), maps(DEPTH)
V, U = np.mgrid[1:481, 1:641].reshape(2, -1)
RAYS = ROTATION @ [(U - DEPTH.cx) / DEPTH.fx, (V - DEPTH.cy) / DEPTH.fy, np.ones(U.size)]


def with_numpy(codes, rgb):
    inside, taps, weights = COLOUR_MAPS
    image = np.full((480 * 640, 3), 255, np.uint8)
    image[inside] = (rgb.reshape(-1, 3)[taps] * weights[..., None]).sum(0) + 0.5

    inside, taps, weights = DEPTH_MAPS
    corners, noisy, disparity = codes.ravel()[taps], ~inside, np.zeros(inside.size)
    noisy[inside] = ((corners == codes.max()) * weights).sum(0) > 0
    weights = weights * ~noisy[taps]
    disparity[inside] = (corners * weights).sum(0) / weights.sum(0).clip(min=1e-300)
    kept = ~noisy & (disparity >= 600) & (disparity < 1092.5)
    z = np.minimum(351.3 / (1092.5 - disparity[kept]), 10)
    q = RAYS[:, kept] * z + TRANSLATION[:, None]
    a = np.floor(COLOUR.fx * q[0] / q[2] + COLOUR.cx + 0.5).astype(int)
    b = np.floor(COLOUR.fy * q[1] / q[2] + COLOUR.cy + 0.5).astype(int)
    lands, depth = (a >= 1) & (a < 640) & (b >= 1) & (b < 480), np.full(480 * 640, np.inf)
    np.minimum.at(depth, ((b - 1) * 640 + a - 1)[lands], z[lands])
    return np.where(depth < np.inf, depth, 0).reshape(480, 640), image.reshape(480, 640, 3)


def with_pipeline(codes, rgb):
    return projection.project_depth(codes), projection.undistort_colour(rgb)


if __name__ == "__main__":
    disparity, colour = real_pair()
    pair = decode_disparity(disparity), decode_colour(colour)
    for ours, theirs in zip(with_pipeline(*pair), with_numpy(*pair), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9, rtol=0)
    baseline, product = (
        1000 * np.median(timeit.repeat(lambda way=way: way(*pair), number=1, repeat=40))
        for way in (with_numpy, with_pipeline)
    )
    print(f"NumPy {baseline:.1f} ms, pipeline {product:.1f} ms: {baseline / product:.1f}×")
