"""A random furnished room, made of boxes. Metres; y is up, and the floor is y = 0."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Finish(IntEnum):
    PAINT = 0
    PLANKS = 1
    TILES = 2
    STRIPES = 3
    BOOKS = 4
    CANVAS = 5
    PANELS = 6
    BRICKS = 7
    GLASS = 8  # glows with daylight, and returns no infrared


@dataclass(frozen=True)
class Room:
    size: np.ndarray  # x, y, z
    boxes: np.ndarray  # [N, 2, 3]: the low and the high corner
    surfaces: np.ndarray  # [N, 4]: finish, red, green, blue
    lamp: np.ndarray


Span = tuple[float, float]
# Along the wall, up, and out from the wall; then the finish, and its colour.
Part = tuple[Span, Span, Span, Finish, np.ndarray]
Random = np.random.Generator


def furnish(random: Random) -> Room:
    width = 2.6 * 2.8 ** random.random()  # small rooms are the more common
    size = np.array([width, random.uniform(2.4, 2.9), width * random.uniform(0.9, 1.15)])
    wall_finish = Finish(random.choice([Finish.STRIPES, Finish.BRICKS]).item())
    paint = _colour(random, 0.75, 0.1)
    floor_finish = Finish(random.choice([Finish.PLANKS, Finish.TILES]).item())
    x, z = (0, size[0]), (0, size[2])
    placed = [
        _place((x, (-0.1, 0), z, floor_finish, _wood(random)), 0, size),
        _place((x, (size[1], size[1] + 0.1), z, Finish.TILES, np.full(3, 0.9)), 0, size),
    ]
    for wall in range(4):
        length = size[2 * (wall % 2)]
        parts: list[Part] = [
            ((0, length), (0, size[1]), (-0.1, 0), wall_finish, paint),
            ((0, length), (0, 0.12), (0, 0.02), Finish.PAINT, np.full(3, 0.92)),
        ]
        start = random.uniform(0.1, 0.6)
        while (stop := start + random.uniform(0.8, 1.6)) < length:
            parts += _PIECES[random.integers(len(_PIECES))](random, start, stop)
            start = stop + random.uniform(0.1, 0.7)
        placed += [_place(part, wall, size) for part in parts]
    lamp = size * [random.uniform(0.4, 0.6), 0.86, random.uniform(0.4, 0.6)]
    boxes, surfaces = (np.array(column, np.float32) for column in zip(*placed, strict=True))
    return Room(size, boxes, surfaces, lamp)


def _place(part: Part, wall: int, size: np.ndarray) -> tuple[np.ndarray, list[float]]:
    along, up, out, finish, colour = part
    if wall >= 2:
        far = size[2 - 2 * (wall % 2)]
        out = (far - out[1], far - out[0])
    return np.array([out, up, along] if wall % 2 else [along, up, out]).T, [finish, *colour]


def _colour(random: Random, lightness: float, spread: float) -> np.ndarray:
    return (lightness + random.uniform(-spread, spread, 3)).clip(0.05, 1)


def _wood(random: Random) -> np.ndarray:
    return np.array([0.62, 0.44, 0.28]) * random.uniform(0.65, 1.25) + random.uniform(0, 0.06, 3)


def _table(random: Random, start: float, stop: float) -> Iterator[Part]:
    wood, back = _wood(random), random.uniform(0.05, 0.4)
    yield (start, stop), (0.70, 0.75), (back, back + 0.7), Finish.PLANKS, wood
    for along in (start, stop - 0.06):
        for out in (back, back + 0.64):
            yield (along, along + 0.06), (0, 0.7), (out, out + 0.06), Finish.PAINT, wood * 0.7
    left = random.uniform(start, stop - 0.3)
    colour = _colour(random, 0.5, 0.4)
    yield (left, left + 0.3), (0.75, 1.0), (back + 0.1, back + 0.35), Finish.CANVAS, colour


def _sofa(random: Random, start: float, stop: float) -> Iterator[Part]:
    cloth = _colour(random, 0.42, 0.25)
    yield (start, stop), (0, 0.42), (0.05, 0.85), Finish.STRIPES, cloth
    yield (start, stop), (0, 0.88), (0.04, 0.28), Finish.STRIPES, cloth
    for along in (start - 0.01, stop - 0.15):
        yield (along, along + 0.16), (0, 0.62), (0.05, 0.88), Finish.PAINT, cloth * 0.8
    colour = _colour(random, 0.55, 0.35)
    yield (start + 0.1, stop - 0.1), (1.3, 1.9), (0, 0.03), Finish.CANVAS, colour


def _bookcase(random: Random, start: float, stop: float) -> Iterator[Part]:
    wood = _wood(random)
    yield (start, stop), (0, 1.8), (0, 0.3), Finish.BOOKS, wood
    for along in (start - 0.02, stop - 0.02):
        yield (along, along + 0.04), (0, 1.82), (0, 0.34), Finish.PAINT, wood


def _counter(random: Random, start: float, stop: float) -> Iterator[Part]:
    doors = _colour(random, 0.62, 0.2)
    yield (start, stop), (0, 0.86), (0, 0.58), Finish.PANELS, doors
    yield (start - 0.02, stop + 0.02), (0.86, 0.9), (0, 0.62), Finish.PAINT, np.full(3, 0.25)
    yield (start, stop), (1.45, 2.1), (0, 0.33), Finish.PANELS, doors


def _door(random: Random, start: float, stop: float) -> Iterator[Part]:
    yield (start, start + 0.8), (0, 2.05), (0, 0.05), Finish.PANELS, _wood(random)


def _window(random: Random, start: float, stop: float) -> Iterator[Part]:
    yield (start, stop), (0.95, 2.1), (0, 0.04), Finish.PAINT, np.full(3, 0.95)
    sky = np.array([0.8, 0.9, 1.0])
    yield (start + 0.08, stop - 0.08), (1.03, 2.02), (0, 0.045), Finish.GLASS, sky


_PIECES = (_table, _sofa, _bookcase, _counter, _door, _window)
