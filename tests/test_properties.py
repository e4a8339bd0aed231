"""What must hold for any input, tried on seeded random ones."""

import csv
import gzip
import io
import math
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pipeline.dataset.augment import AugmentSettings, plan_samples
from pipeline.dataset.sample import SampleSettings, sample_frames
from pipeline.dataset.split import SplitSettings, split_scenes
from pipeline.errors import DamagedFrameError, PipelineError
from pipeline.evaluation.metrics import error_sums, metrics_of
from pipeline.inference.naming import output_names
from pipeline.kinect.recording import DISPARITY_HEADER, decode_disparity, pair_frames
from pipeline.models.registry import method_names, parse_model
from pipeline.sources.archives import LocalArchive, list_members, read_as_gzip
from pipeline.sources.catalogue import as_catalogue
from pipeline.sources.manifest import read_manifest
from pipeline.tables import read_table, write_table

WORDS = st.text("abcXYZ019é中 ,;|'\"=-", min_size=1, max_size=8).map(" a{}z".format).map(str.strip)
SEEDS = st.integers(0, 2**32 - 1)
PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@given(
    names=st.lists(WORDS, min_size=1, max_size=5, unique=True),
    scale=st.sampled_from([25.5, 1000, 5000]),
    columns=st.permutations(["rgb", "depth", "scene", "depth_scale", "notes"]),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    start=st.sampled_from(["", "\ufeff", "My rooms\n\n"]),
)
def test_a_manifest_reads_the_same_however_it_was_saved(
    tmp_path, names, scale, columns, delimiter, ending, quoting, start
):
    text = io.StringIO()
    writer = csv.DictWriter(
        text, columns, delimiter=delimiter, lineterminator=ending, quoting=quoting
    )
    writer.writerow({column: column.title() for column in columns})
    for name in names:
        writer.writerow(
            {"rgb": f"{name}.jpg", "depth": f"d\\{name}.png", "scene": "s", "depth_scale": scale}
        )
    (tmp_path / "m.csv").write_bytes((start + text.getvalue()).encode())
    frames = read_manifest(tmp_path / "m.csv")
    assert list(frames.rgb) == [tmp_path / f"{name}.jpg" for name in names]
    assert list(frames.depth) == [tmp_path / f"d/{name}.png" for name in names]
    assert set(frames.depth_scale) == {scale}


@given(st.lists(st.sampled_from([*b',,,\n\n"\r\0\xff~ ./1a']), max_size=30).map(bytes))
def test_any_manifest_gives_usable_rows_or_a_message(tmp_path, body):
    (tmp_path / "m.csv").write_bytes(b"rgb,depth,scene,fx\na,b,c\n" + body)
    with suppress(PipelineError):
        frames = read_manifest(tmp_path / "m.csv")
        assert frames.rgb.is_unique
        assert all(frames.scene)
        assert not (frames.fx <= 0).any()
        assert frames.id[0] == "a"


@given(st.sampled_from(method_names()), st.data())
def test_any_setting_is_taken_as_it_is_or_named(method, data):
    values = {"method": method, "starts_from": "nothing"}
    key = data.draw(st.sampled_from(sorted(vars(parse_model(values, "model")))))
    value = data.draw(PLAIN)
    try:
        found = getattr(parse_model(values | {key: value}, "model"), key)
    except PipelineError as error:
        found, value = key in str(error), True
    assert found == (tuple(value) if type(value) is list else pytest.approx(value))


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1))
@example(["\r"])
def test_a_table_gives_back_any_text(tmp_path, scenes):
    write_table(tmp_path / "t.csv", pd.DataFrame({"scene": scenes, "row": 1}))
    assert list(read_table(tmp_path / "t.csv").scene) == scenes


@given(st.binary(max_size=20), st.integers(-3, 3), SEEDS)
def test_a_depth_file_is_read_exactly_or_refused(start, surplus, seed):
    codes = np.random.default_rng(seed).integers(2048, size=(480, 640)).astype("<u2")
    whole = DISPARITY_HEADER + codes.tobytes()
    assert (decode_disparity(whole) == codes).all()
    assume(start or surplus)
    with pytest.raises(DamagedFrameError):
        decode_disparity(start + (whole + bytes(3))[: len(whole) + surplus])


@given(st.integers(0, 350), st.integers(0, 255))
@example(339, 1)  # the directory's own offset
def test_a_zip_with_any_byte_changed_gives_the_true_member_or_a_message(tmp_path, place, value):
    def members():
        archive = LocalArchive(tmp_path / "a.zip")
        listed = list_members(archive, "a.zip", ["room"]).to_dict("records")
        return [gzip.decompress(read_as_gzip(archive, member)) for member in listed]

    content, whole = bytes(range(200)), io.BytesIO()
    with zipfile.ZipFile(whole, "w") as archive:
        archive.writestr(zipfile.ZipInfo("room/d-1.000000-1.pgm"), content, zipfile.ZIP_DEFLATED)
    damaged = whole.getbuffer()
    (tmp_path / "a.zip").write_bytes(damaged)
    assert members() == [content]
    damaged[place % len(damaged)] = value
    (tmp_path / "a.zip").write_bytes(damaged)
    with suppress(PipelineError):
        assert members() in ([], [content])


@given(*[st.sets(st.integers(0, 400), max_size=12)] * 2, st.integers(1, 60), st.randoms())
def test_each_depth_frame_takes_its_nearest_colour_and_shares_none(depths, colours, limit, random):
    files = {f"d-{9.9 + ms / 1000:.6f}-1.pgm": ms for ms in depths}
    files |= {f"r-{9.9 + ms / 1000:.6f}-1.ppm": ms for ms in colours}
    pairs = pair_frames(random.sample(sorted(files), len(files)), limit)
    assert [files[name] for name in pairs.depth] == sorted(depths)
    nearest = {d: min(colours, key=lambda c: (abs(c - d), -c)) for d in depths if colours}
    fit = pairs[pairs.cause == ""]
    assert fit.rgb.is_unique
    assert {files[name] for name in fit.rgb} == {
        c for d, c in nearest.items() if abs(c - d) <= limit
    }
    for depth, rgb, gap in zip(fit.depth, fit.rgb, fit.gap_ms, strict=True):
        assert files[rgb] == nearest[files[depth]]
        assert gap == min(abs(c - d) for d, c in nearest.items() if c == files[rgb])


@given(st.lists(st.integers(1, 6), min_size=2, max_size=8), st.integers(1, 30), SEEDS)
def test_a_sample_is_even_nested_and_of_training_scenes_alone(sizes, count, seed):
    rows = [(f"s{scene}/{n}", f"s{scene}") for scene, size in enumerate(sizes) for n in range(size)]
    catalogue = as_catalogue(pd.DataFrame(rows, columns=["id", "scene"]), "files")
    scenes = split_scenes(catalogue, SplitSettings(seed=seed))
    assert scenes.equals(split_scenes(catalogue[::-1], SplitSettings(seed=seed)))
    assert sorted(scenes.scene) == sorted(set(catalogue.scene))

    held = catalogue.scene.value_counts()[scenes.scene[scenes.split == "train"]]
    small = sample_frames(catalogue, scenes, SampleSettings(frames=count, seed=seed))
    large = sample_frames(catalogue[::-1], scenes, SampleSettings(frames=count + 3, seed=seed))
    assert len(set(small.id)) == len(small) == min(count, held.sum())
    assert set(small.id) <= set(large.id)
    assert set(large.scene) <= set(held.index)
    taken = small.scene.value_counts().reindex(held.index, fill_value=0)
    assert ((taken == held) | (taken >= taken.max() - 1)).all()


@given(st.integers(1, 20), st.integers(1, 100), SEEDS)
def test_augmentation_shares_its_samples_evenly(frames, samples, seed):
    table = plan_samples(frames, AugmentSettings(samples=samples, seed=seed))
    uses = np.bincount(table.frame)
    assert (len(uses), uses.sum()) == (frames, max(frames, samples))
    assert np.ptp(uses) <= 1


DEPTHS = arrays(np.float32, (4, 5), elements=st.floats(0.125, 10, width=32))


@given(DEPTHS, DEPTHS, arrays(bool, (4, 5)), st.sampled_from([0.25, 2, 8]))
def test_metrics_add_up_ignore_holes_and_scale_as_their_formulas_say(guess, truth, holes, factor):
    assume(not holes.all())
    sums = error_sums(guess, truth * ~holes)
    assert sums + error_sums(guess, truth * holes) == pytest.approx(error_sums(guess, truth))
    assert (error_sums(guess + 5 * holes.astype(np.float32), truth * ~holes) == sums).all()

    found, p, g = metrics_of(sums), guess[~holes].astype(float), truth[~holes].astype(float)
    assert found["abs_rel"] == pytest.approx(np.mean(abs(p - g) / g))
    assert found["rmse"] == pytest.approx(math.dist(p, g) / len(p) ** 0.5)
    assert 0 <= found["d1"] <= found["d2"] <= found["d3"] <= 1
    both = metrics_of(error_sums(factor * guess, factor * truth * ~holes))
    assert both == pytest.approx(found | {key: factor * found[key] for key in ("rmse", "sq_rel")})
    alone = metrics_of(error_sums(factor * guess, truth * ~holes))
    assert alone["silog"] == pytest.approx(found["silog"], abs=1e-4)


PHOTOS = st.from_regex(r"/([ab]/){0,2}[aA1]\.(jpg|png|jpg\.png)", fullmatch=True).map(Path)


@given(st.lists(PHOTOS, min_size=1, max_size=6, unique=True))
def test_no_two_photos_share_an_output(photos):
    names = output_names(photos)
    assert len({name.casefold() for name in names}) == len(photos)
