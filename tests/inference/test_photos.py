import struct
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from pipeline.errors import PipelineError
from pipeline.inference.formats import FORMATS
from pipeline.inference.photos import read_photo
from tests.support.photos import CARD, by_brightness, estimator_of, exif_of, picture

RGB = picture(320, 240)
GREY = np.asarray(Image.fromarray(RGB).convert("L"))


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.JPG", "RGB"),
        ("a.jpeg", "CMYK"),
        ("a.jpg", "L"),
        ("é.png", "RGBA"),
        ("a.png", "LA"),
        ("a.png", "P"),
        ("a.webp", "RGB"),
        ("a.HEIC", "RGB"),
        ("a.tiff", "RGB"),
    ],
)
def test_every_kind_of_photo_reads_as_the_same_picture(tmp_path, name, mode):
    image = Image.fromarray(RGB)
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / name, quality=95)
    photo, expected = read_photo(tmp_path / name), GREY[..., None] if "L" in mode else RGB
    assert (photo.size, photo.focal, photo.rgb.shape) == ((320, 240), None, RGB.shape)
    assert abs(photo.rgb - expected.astype(int)).mean() < (15 if mode == "P" else 3)


@pytest.mark.parametrize("pixels", [RGB, GREY[..., None]], ids=["colour", "grey"])
def test_sixteen_bits_are_scaled_not_clipped(tmp_path, pixels):
    cv2.imwrite(tmp_path / "a.png", pixels[..., ::-1] * np.uint16(257))
    assert (read_photo(tmp_path / "a.png").rgb == pixels).all()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.heic", "a.tiff"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_turned_photo_comes_out_upright(tmp_path, name, orientation, turns):
    exif = exif_of(orientation).tobytes()
    Image.fromarray(np.rot90(RGB, turns)).save(tmp_path / name, exif=exif, quality=95)
    photo = read_photo(tmp_path / name)
    assert photo.size == (320, 240)
    assert abs(photo.rgb - RGB.astype(int)).mean() < 3


SENSOR = {"FocalLength": 18.0, "FocalPlaneXResolution": 2540.0, "FocalPlaneResolutionUnit": 2}


@pytest.mark.parametrize(
    ("tags", "focal"),
    [
        ({"FocalLengthIn35mmFilm": 26}, 26 * 400 / 43.267),
        (SENSOR | {"ExifImageWidth": 3200, "ExifImageHeight": 2400}, 180),  # since made smaller
        (SENSOR, 1800),
        (SENSOR | {"FocalPlaneResolutionUnit": (2, 2)}, 1800),
        ({"FocalLengthIn35mmFilm": 0, "FocalLength": 4.2}, None),
    ],
)
def test_the_focal_length_comes_from_exif(tmp_path, tags, focal):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif_of(**tags))
    assert read_photo(tmp_path / "a.jpg").focal == (focal and pytest.approx(focal, rel=1e-3))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.avif", "a.webp", "a.heic"])
def test_damage_anywhere_is_one_kind_of_error(tmp_path, name):
    Image.fromarray(picture()).save(tmp_path / name, exif=exif_of(6, **SENSOR).tobytes())
    whole, random, refused = np.fromfile(tmp_path / name, np.uint8), np.random.default_rng(0), 0
    for _ in range(60):
        damaged = whole.copy()
        damaged[random.integers(400, size=8)] = random.integers(256, size=8)
        damaged.tofile(tmp_path / name)
        try:
            read_photo(tmp_path / name)
        except PipelineError:
            refused += 1
    assert refused


@pytest.mark.parametrize("pixels", [GREY / np.float32(255), GREY.astype(np.int32)], ids=["F", "I"])
def test_thirty_two_bits_are_refused_not_taken_for_black(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "a.tiff")
    with pytest.raises(PipelineError, match="does not say what is white"):
        read_photo(tmp_path / "a.tiff")


def test_a_photo_past_the_limit_is_refused_before_it_is_decoded(tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", 20_000, 20_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(PipelineError, match="is 20000×20000, past the limit of 250 megapixels"):
        read_photo(tmp_path / "a.png")
    with pytest.raises(PipelineError, match="at most 32 times"):
        estimator_of(by_brightness)(picture(5000, 2))


def test_a_hundred_megapixels_work(tmp_path):
    cv2.imwrite(tmp_path / "a.jpg", cv2.resize(GREY, (11_600, 8700)))
    depth = estimator_of(by_brightness)(tmp_path / "a.jpg")
    assert depth.shape == (8700, 11_600)
    assert abs(cv2.resize(depth, (320, 240)) - (1 + GREY / 64)).mean() < 0.02


@pytest.mark.parametrize("size", [(640, 480), (480, 640), (1280, 720), (3000, 300), (333, 1001)])
@pytest.mark.parametrize("focal", [None, 450, 700])
def test_tiles_put_every_depth_back_where_its_pixel_was(size, focal):
    rgb, estimator = picture(*size), estimator_of(by_brightness)
    depth = estimator(rgb, focal) / estimator.view(rgb, focal).gain
    assert depth.dtype == np.float32
    assert abs(depth - by_brightness(rgb[None])[0]).max() < 0.05


def test_a_narrow_view_is_padded_at_the_training_cameras_scale_not_enlarged():
    view = estimator_of(by_brightness).view(rgb := picture(360, 480), focal=500)
    (tile,) = view.tiles
    assert view.gain == 1
    assert (tile == np.pad(rgb, ((0, 0), (140, 140), (0, 0)))).all()


def by_size_of_square(tiles):
    """As a network would judge a white square of 1 m through its camera: 500 pixels at 1 m."""
    white = tiles[..., 0] > 127
    widths, heights = white.any(1).sum(1), white.any(2).sum(1)
    assert abs(widths - heights).max() <= 2, "it was stretched"
    return np.broadcast_to(500 / widths[:, None, None], white.shape).astype(np.float32)


@pytest.mark.parametrize(
    ("size", "focal", "stated"),
    [
        ((640, 480), 500, False),
        ((480, 640), 500, False),  # the training camera, turned
        ((1920, 1440), 1500, False),
        ((480, 640), 300, True),
        ((1280, 720), 2000, True),
    ],
)
def test_a_square_at_ten_metres_is_at_ten_metres_through_any_camera(size, focal, stated):
    rgb, half = np.zeros((*size[::-1], 3), np.uint8), focal // 20
    rgb[size[1] // 2 - half : size[1] // 2 + half, size[0] // 2 - half : size[0] // 2 + half] = 255
    estimator = estimator_of(by_size_of_square)
    assert estimator(rgb, focal if stated else None) == pytest.approx(10, rel=0.03)
    view = estimator.view(rgb, focal if stated else None)
    assert view.focal == pytest.approx(focal, rel=0.002)
    assert view.focal_from == ("as given" if stated else "from the training camera")


def test_a_point_cloud_of_a_floor_is_flat_and_has_its_colours():
    view = estimator_of(by_brightness).view(rgb := picture(640, 480))
    below = (np.arange(480, dtype=np.float32) - 239.5).clip(min=10)
    floor = np.tile((1.5 * 500 / below)[:, None], 640)
    header, _, body = FORMATS["ply"].encode(view, [floor]).partition(b"end_header\n")
    points = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)]).reshape(480, 640)
    assert b"element vertex 307200\n" in header
    assert points["xyz"][260:, :, 1] == pytest.approx(1.5, abs=1e-3)
    assert points["xyz"][-1, -1, 0] == pytest.approx(floor[-1, -1] * 319.5 / 500)
    assert (points["rgb"] == rgb).all()

    unknown = estimator_of(by_brightness, replace(CARD, camera=None)).view(rgb)
    with pytest.raises(PipelineError, match="needs a focal length"):
        FORMATS["ply"].encode(unknown, [floor])
