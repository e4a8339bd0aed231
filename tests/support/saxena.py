"""Saxena's features one patch at a time: what the fast ones are checked and timed against."""

import cv2
import numpy as np

from pipeline.models.svr.features import filter_bank

BANK = filter_bank().numpy()


def features_of_patch(image, row, column, patch):
    """`image` is RGB [3, H, W] from 0 to 1. Each region is filtered for itself."""
    red, green, blue = image
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    planes = np.stack([luma, 0.5 + (blue - luma) / 1.772, 0.5 + (red - luma) / 1.402])
    planes = np.pad(planes, ((0, 0), (2, 2), (2, 2)), "edge")

    def energies(rows, columns):
        top, left = rows.min(), columns.min()
        window = planes[:, top : rows.max() + 5, left : columns.max() + 5]
        responses = np.stack([_filtered(window, kernel) for kernel in BANK])
        responses = responses[:, rows - top + 2][..., columns - left + 2]
        return [abs(responses).mean((1, 2)), (responses**2).mean((1, 2))]

    def pixels(middle, scale, axis):
        patches = (middle + np.arange(scale) - scale // 2).clip(0, luma.shape[axis] // patch - 1)
        return (patches[:, None] * patch + np.arange(patch)).ravel()

    features = []
    for scale in (1, 3, 9):
        for down, across in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)):
            features += energies(
                pixels(row + scale * down, scale, 0), pixels(column + scale * across, scale, 1)
            )
    for part in np.split(np.arange(len(luma)), 4):
        features += energies(part, pixels(column, 1, 1))
    return np.concatenate(features)


def _filtered(window, kernel):
    plane = abs(kernel).sum((1, 2)).argmax()
    return cv2.filter2D(window[plane], -1, kernel[plane])
