"""A Kinect carried through a room: two distorting lenses, a projector's shadows, and noise."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pipeline.kinect.calibration import (
    COLOUR,
    DEPTH,
    DISPARITY_OFFSET,
    DISPARITY_SCALE,
    HEIGHT,
    NO_READING,
    ROTATION,
    TRANSLATION,
    WIDTH,
    Lens,
)
from pipeline.sources.rooms.layout import Finish, Random, Room
from pipeline.sources.rooms.raycast import cast, in_view_of, shade

_PROJECTOR = np.array([0.075, 0, 0])  # from the depth camera
_BLIND_COLUMNS = 8  # at the right of every depth frame


class Pose(NamedTuple):
    """Of the colour camera, whose axes are right, down and forward."""

    position: np.ndarray
    axes: np.ndarray


def pose_at(room: Room, walk: np.ndarray, seconds: float) -> Pose:
    """The holder circles the room, looking across it. `walk` is six random phases."""
    wave = np.sin(walk[1:] + seconds * np.array([0.43, 0.31, 0.53, 0.37, 0.61]))
    bearing = walk[0] + 0.2 * seconds
    reach = (room.size / 2 - 1.15) * (0.35 + 0.65 * wave[0])
    position = room.size / 2 - reach * [np.sin(bearing), 0, np.cos(bearing)]
    position[1] = 1.35 + 0.12 * wave[1]
    angles = [bearing + 1.3 * wave[2], 0.2 + 0.17 * wave[3], 0.03 * wave[4]]  # yaw, pitch, roll
    return Pose(position, Rotation.from_euler("YXZ", angles).as_matrix() * [-1, -1, 1])


def record_colour(room: Room, pose: Pose, random: Random) -> np.ndarray:
    _, hit, points = _look(room, pose, COLOUR)
    lit = in_view_of(room.lamp, points, room.boxes)
    colours = shade(points, hit, lit, room.boxes, room.surfaces, room.lamp)
    image = cv2.GaussianBlur(colours.reshape(HEIGHT, WIDTH, 3), (3, 3), 0.7)
    return cv2.convertScaleAbs(image, alpha=255 * random.uniform(0.85, 1.1))


def record_disparity(room: Room, pose: Pose, random: Random) -> np.ndarray:
    pose = Pose(pose.position + pose.axes @ TRANSLATION, pose.axes @ ROTATION)
    metres, hit, points = _look(room, pose, DEPTH)
    reached = in_view_of(pose.position + pose.axes @ _PROJECTOR, points, room.boxes)
    reflects = (room.surfaces[:, 0] != Finish.GLASS)[hit]

    def blotches(across: int) -> np.ndarray:
        coarse = random.standard_normal((across * 3 // 4, across), np.float32)
        return cv2.resize(coarse, (WIDTH, HEIGHT)).ravel()

    codes = np.rint(DISPARITY_OFFSET - DISPARITY_SCALE / metres + 0.4 * blotches(160))
    codes = np.where(reached & reflects & (blotches(60) < 1.3), codes.clip(min=0), NO_READING)
    codes = codes.reshape(HEIGHT, WIDTH).astype("<u2")
    codes[:, -_BLIND_COLUMNS:] = NO_READING
    return codes


def true_depth(room: Room, pose: Pose) -> np.ndarray:
    """Metres at every pixel of the undistorted colour image."""
    perfect = COLOUR._replace(k1=0, k2=0, p1=0, p2=0, k3=0)
    return _look(room, pose, perfect)[0].reshape(HEIGHT, WIDTH)


def _look(room: Room, pose: Pose, lens: Lens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel: its depth, the box that it sees, and the point."""
    origin, axes, (x, y) = (
        pose.position.astype(np.float32),
        pose.axes.astype(np.float32),
        _rays(lens),
    )
    rays = axes[:, :1] * x + axes[:, 1:2] * y + axes[:, 2:]
    metres, hit = cast(origin, rays, room.boxes)
    return metres, hit, origin[:, None] + rays * metres


@cache
def _rays(lens: Lens) -> np.ndarray:
    """x and y of each recorded pixel's ray, at z = 1."""
    pixels = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    ideal = cv2.undistortPoints(pixels.reshape(-1, 1, 2), matrix, np.array(lens[4:], float))
    return np.ascontiguousarray(ideal.reshape(-1, 2).T)
