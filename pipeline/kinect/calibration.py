"""The calibration that comes with NYU Depth v2's toolbox."""

from typing import NamedTuple

import numpy as np

HEIGHT, WIDTH = 480, 640


class Lens(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float
    k1: float
    k2: float
    p1: float
    p2: float
    k3: float


COLOUR = Lens(
    fx=518.85790117450188,
    fy=519.46961112127485,
    cx=325.58244941119034,
    cy=253.73616633400465,
    k1=0.20796615318809061,
    k2=-0.58613825163911781,
    p1=0.00072231363135888329,
    p2=0.0010479627195765181,
    k3=0.49856986684705107,
)
DEPTH = Lens(
    fx=582.62448167737955,
    fy=582.69103270988637,
    cx=313.04475870804731,
    cy=238.44389626620386,
    k1=-0.099897236553084481,
    k2=0.39065324602765344,
    p1=0.0019290592870229277,
    p2=-0.0019422022475975055,
    k3=-0.51031725053400578,
)

# A point P before the depth camera lies at ROTATION @ P + TRANSLATION before the colour camera.
ROTATION = np.linalg.inv(
    [
        [0.99997798940829263, 0.0050518419386157446, 0.0043011152014118693],
        [-0.0050359919480810989, 0.99998051861143999, -0.0036879781309514218],
        [-0.0043196624923060242, 0.0036662365748484798, 0.99998394948385538],
    ]
)
TRANSLATION = -np.array([0.025031875059141302, -0.00029342312935846411, 0.00066238747008330102])

# metres = DISPARITY_SCALE / (DISPARITY_OFFSET - code)
DISPARITY_SCALE, DISPARITY_OFFSET = 351.3, 1092.5
NEAREST_CODE, NO_READING = 600, 2047
FARTHEST_M = 10.0

# Top, bottom, left and right of the toolbox's crop. Outside it lies the rim, with no depth.
CROP = (44, 471, 40, 601)
