import numpy as np
import pytest

from pipeline.errors import DamagedFrameError
from pipeline.kinect.recording import (
    COLOUR_HEADER,
    DISPARITY_HEADER,
    decode_colour,
    decode_disparity,
    pair_frames,
)


@pytest.mark.parametrize("first", [0x0A, 0x20])
@pytest.mark.parametrize("header", [DISPARITY_HEADER, b"P5\n640 480\n65535\n"])
def test_a_first_byte_like_white_space_is_a_pixel(header, first):
    codes = np.full((480, 640), 0x300 + first, "<u2")
    assert np.array_equal(decode_disparity(header + codes.tobytes()), codes)


@pytest.mark.parametrize(
    ("decode", "data", "cause"),
    [
        (decode_disparity, b"", "depth file is empty"),
        (decode_colour, b"", "colour file is empty"),
        (decode_disparity, DISPARITY_HEADER + bytes(307_200), "307200 bytes of pixels, not 614400"),
        (decode_colour, COLOUR_HEADER + bytes(460_800), "460800 bytes of pixels, not 921600"),
        (decode_disparity, DISPARITY_HEADER + b"\x07\xff" * 307_200, "not little-endian"),
        (decode_colour, b"<html>", "does not start with P6"),
    ],
    ids=range(6),
)
def test_a_damaged_file_gives_its_cause(decode, data, cause):
    with pytest.raises(DamagedFrameError, match=cause):
        decode(data)


def names(kind, *milliseconds):
    ending = {"d": "pgm", "r": "ppm"}[kind]
    return [f"{kind}-{1.3e9 + ms / 1000:.6f}-{9999 - ms}.{ending}" for ms in milliseconds]


def test_pairs_are_nearest_in_host_time_close_and_never_share_a_colour_frame():
    colour = names("r", 0, 20, 100, 500)
    pairs = pair_frames(colour + names("d", 505, 300, 104, 90, 10), max_gap_ms=30)
    assert list(pairs.gap_ms) == [10, 10, 4, 200, 5]
    assert list(pairs.rgb[pairs.cause == ""]) == colour[1:]  # the tie at 10 ms takes the later
    assert "nearer to another depth frame" in pairs.cause[1]
    assert pairs.cause[3] == "no colour frame within 30 ms"
