import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

from pipeline.dataset.frame import DepthRange, make_frame, region
from pipeline.dataset.looks import look_of
from pipeline.evaluation.predicting import predict_store
from pipeline.inference import export
from pipeline.inference.deployed import Deployed
from pipeline.inference.estimator import DepthEstimator
from pipeline.inference.naming import output_names
from pipeline.inference.photos import find_photos
from pipeline.models.registry import method_names
from pipeline.models.saving import load_model, save_model
from tests.support.fitting import fit, new_model, tiny
from tests.support.frames import CAMERA, frame_of, store_of, training_data
from tests.support.photos import CARD, exif_of, picture


def save(name, seed=0, size=(64, 48), **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture(*size, seed)).save(name, **options)


def files_in(folder):
    return {str(p.relative_to(folder)) for p in Path(folder).rglob("[!.]*") if p.is_file()}


def test_every_format_has_the_upright_size_and_a_bad_file_stops_no_other(ptsn, model):
    save("in/Été.JPG", exif=exif_of(6, FocalLengthIn35mmFilm=26))
    save("in/z.webp")
    Path("in/cut.jpg").write_bytes(Path("in/Été.JPG").read_bytes()[:-200])
    for name in ("notes.txt", "._z.webp"):
        Path("in", name).write_text("not a photo")
    formats = ("--format", "npy,ply", "--format", "preview")
    said = ptsn(
        "predict", "in", "gone.jpg", "--model", model(), "--out", "out", *formats, fails=True
    )

    assert "cannot read cut.jpg" in said
    assert "cannot read gone.jpg" in said
    assert said.endswith("error: 2 of 4 photo(s) failed")
    for origin in ("EXIF", "the training camera"):
        assert f"1 photo(s) written to out, with the focal length from {origin}" in said
    endings = (".png", ".npy", ".ply", ".preview.jpg")
    assert files_in("out") == {stem + end for stem in ("Été", "z") for end in endings}
    png, metres = Image.open("out/Été.png"), np.load("out/Été.npy")
    assert (png.mode, png.size, Image.open("out/Été.preview.jpg").size) == (
        "I;16",
        (48, 64),
        (48, 64),
    )
    assert np.asarray(png) == pytest.approx(1000 * metres, abs=0.501)
    assert DepthEstimator("model.safetensors")("in/Été.JPG") == pytest.approx(metres, abs=1e-4)


def test_no_output_replaces_another_an_input_or_the_users_own_file(ptsn, model):
    for seed, name in enumerate(["in/a/1.jpg", "in/b/1.jpg", "in/b/1.png", "in/b/2.jpg"]):
        save(name, seed)
    for _ in range(2):  # its own files are neither in the way nor taken for photos
        ptsn("predict", "in", "in/b/2.jpg", "--model", model(), "--out", "in/out")
        assert files_in("in/out") == {"a/1.png", "b/1.jpg.png", "b/1.png.png", "2.png"}

    before = Path("in/b/1.png").read_bytes()
    for photo, cause in (("1.png", "is one of the photos"), ("1.jpg", "is not an earlier")):
        command = ("predict", f"in/b/{photo}", "--model", "model.safetensors", "--out", "in/b")
        assert cause in ptsn(*command, fails=True)
    assert Path("in/b/1.png").read_bytes() == before

    save("other/2.jpg", 5)
    save("in/out/a/1.png", 6)  # the user's, where a prediction was
    for photos in (["other"], ["in/a", "in/b"]):
        command = ("predict", *photos, "--model", "model.safetensors", "--out", "in/out")
        assert "is not an earlier prediction of" in ptsn(*command, fails=True)


def test_linked_folders_are_searched_once(ptsn):
    save("elsewhere/1.jpg")
    Path("in").mkdir()
    Path("in/linked").symlink_to("../elsewhere")
    Path("elsewhere/loop").symlink_to("../in")
    assert find_photos([Path("in")]) == [Path("in/linked/1.jpg").absolute()]


def test_names_differ_even_on_a_disk_that_ignores_case():
    photos = [Path("/p", name) for name in ("a.jpg", "A.jpg", "a.png", "a.png.jpg", "b.jpg")]
    names = output_names(photos)
    assert (len({name.lower() for name in names}), names[-1]) == (5, "b")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--format", "exr"), "--format must be one of png, npy, preview, ply, not 'exr'"),
        (("--focal", "nan"), "the focal length must be above 0"),
        (("--device", "gpu"), "the device must be auto, cpu"),
        (("--model", "a.jpg"), "is not a whole ptsn-depth model"),
        (("--model", "typo"), "the model typo is not a file"),
    ],
)
def test_a_slip_is_named_before_anything_is_written(ptsn, model, more, message):
    save("a.jpg")
    assert message in ptsn("predict", "a.jpg", "--model", model(), "--out", "o", *more, fails=True)
    assert not Path("o").exists()


def test_an_unknown_training_camera_is_said(ptsn, model):
    save("a.jpg")
    said = ptsn("predict", "a.jpg", "--model", model({"camera": None}), "--out", "out")
    assert "training camera is unknown" in said


def test_a_wide_camera_is_padded_and_mirrored_as_in_scoring(model, tmp_path):
    frame = make_frame(rgb := picture(1280, 720), CAMERA, depth=np.ones((720, 1280)))
    path = tmp_path / model({"window": frame["window"].tolist()}, mirror=True)
    store, cpu = store_of(tmp_path / "store", [frame]), torch.device("cpu")
    ((_, scored),) = predict_store(load_model(path)[0], store, DepthRange(), cpu, mirror=True)
    estimator = DepthEstimator(path, "cpu")
    view = estimator.view(rgb)
    assert scored.std() > 0.01
    assert view.depth(estimator.run(view.tiles), (640, 360)) == pytest.approx(
        scored[region(frame["window"])], abs=1e-4
    )


@pytest.mark.parametrize(
    "method", [pytest.param(m, marks=[pytest.mark.slow] * (m != "ptsn")) for m in method_names()]
)
def test_an_export_takes_any_batch_and_agrees_with_pytorch(ptsn, tmp_path, method):
    data = training_data(tmp_path, [frame_of(metres) for metres in (1.5, 4.5)])
    more = {"refinement": 0.5, "atoms": 4} if method == "patch" else {}
    save_model(Path("m"), fit(tiny(method, **more), data)[0], CARD)
    save("a.png", size=(640, 480))
    assert "differs from PyTorch" in ptsn("export", "a.png", "--model", "m", "--out", "m.onnx")

    images = np.stack([picture(640, 480, seed) for seed in range(1, 6)])
    (depths,) = onnxruntime.InferenceSession("m.onnx").run(["depth"], {"image": images})
    np.testing.assert_allclose(depths, list(map(DepthEstimator("m"), images)), atol=2e-3)
    np.testing.assert_allclose(DepthEstimator("m.onnx")(images[0]), depths[0], atol=1e-4)
    assert str(Path(export.__file__).parents[1]).encode() not in Path("m.onnx").read_bytes()


def test_an_int8_export_is_written_only_if_it_agrees(ptsn, model, monkeypatch):
    save("a.png")
    command = ("export", "a.png", "--model", model(streams=[3]), "--out", "m.onnx", "--int8")
    with monkeypatch.context() as strict:
        strict.setattr(export, "_INT8_TOLERANCE", 1e-6)
        assert "nothing was written" in ptsn(*command, fails=True)
    assert files_in(".") == {"a.png", "model.safetensors"}

    ptsn(*command)
    operations = {node.op_type for node in onnx.load("m.onnx").graph.node}
    assert "QuantizeLinear" in operations
    assert "BatchNormalization" not in operations  # left apart, it doubles the error
    small, whole = (DepthEstimator(name)("a.png") for name in ("m.onnx", "model.safetensors"))
    assert abs(small / whole - 1).mean() < 0.02


@pytest.mark.slow
def test_a_transformers_int8_export_is_a_third_of_its_size(ptsn):
    save_model(Path("m"), new_model(tiny("dino", mirror=True), torch.device("cpu")), CARD)
    save("a.png")
    ptsn("export", "a.png", "--model", "m", "--out", "m.onnx", "--int8")
    assert Path("m.onnx").stat().st_size < Path("m").stat().st_size / 3


def test_predictions_of_frames_that_the_model_trained_on_are_not_scored(ptsn, model):
    save("a.jpg", size=(640, 480))
    Image.fromarray(np.full((480, 640), 3000, np.uint16)).save("truth.png")
    Path("m.csv").write_text("rgb,depth,scene\na.jpg,truth.png,room")
    for seen in (True, False):
        looks = {"room": [look_of(picture(640, 480, seed=0 if seen else 1))]}
        ptsn("predict", "a.jpg", "--model", model({"looks": looks}), "--out", "out")
        assert ("trained on a.jpg" in ptsn("score", "out", "--truth", "m.csv", fails=seen)) == seen


@pytest.fixture
def truth(ptsn):
    """Two test frames with one stem, both at 2 m, and a training frame."""
    for scene in "abc":
        save(f"set/{scene}/1.jpg")
        Image.fromarray(np.full((48, 64), 2000, np.uint16)).save(f"set/{scene}/d.png")
    rows = [
        f"{s}/1.jpg,{s}/d.png,{s},{split}"
        for s, split in zip("abc", ["test"] * 2 + ["train"], strict=True)
    ]
    Path("set/frames.csv").write_text("\n".join(["rgb,depth,scene,split", *rows]))
    for scene in "ab":
        Path("mine", scene).mkdir(parents=True)
    np.save("mine/a/1.npy", np.full((128, 160), 2.0))
    Image.fromarray(np.full((48, 64), 3000, np.uint16)).save("mine/b/1.png")
    return ("score", "mine", "--truth", "set/frames.csv")


def test_anyones_predictions_are_scored_under_both_protocols(ptsn, truth):
    scores = json.loads(ptsn(*truth, "--json"))
    assert [scores[name]["rmse"] for name in ("paper", "bts")] == pytest.approx([0.5**0.5, 0.5])
    assert (scores["paper"]["abs_rel"], scores["truth"]["paper"]["frames"]) == (0.25, 2)
    assert "abs_rel" in ptsn(*truth)


@pytest.mark.parametrize(
    ("file", "values", "message"),
    [
        (None, None, "no prediction for 1 of 2 frames, first a/1.jpg"),
        ("a/1.npy", np.full((48, 64), np.nan), "a/1.npy holds NaN"),
        ("a/1.npy", np.ones((64, 48)), "is 48×64, which is not the shape of its truth"),
        ("a/1.png", np.ones((48, 64), np.uint8), "has 8 bits"),
        ("a/1.npy", np.full((48, 64), 2000.0), "times its truth; floats must be metres"),
    ],
)
def test_a_prediction_that_is_missing_or_unfit_is_an_error(ptsn, truth, file, values, message):
    Path("mine/a/1.npy").unlink()
    if file:
        np.save(f"mine/{file}", values) if "npy" in file else Image.fromarray(values).save(
            f"mine/{file}"
        )
    assert message in ptsn(*truth, fails=True)


def test_a_stale_file_beside_a_fresh_one_is_not_scored(ptsn, truth):
    np.save("mine/b/1.npy", np.full((48, 64), 3.0004))
    ptsn(*truth)
    np.save("mine/b/1.npy", np.full((48, 64), 2.0))
    assert "hold different depths" in ptsn(*truth, fails=True)


def test_one_file_never_stands_for_two_frames(ptsn, truth):
    Path("mine/a/1.npy").rename("mine/1.npy")
    Path("mine/b/1.png").unlink()
    assert "could be the prediction of a/1.jpg or of b/1.jpg" in ptsn(*truth, fails=True)


def test_help_needs_no_pytorch():
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("ptsn"), "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in done.stdout
    assert "typer" in done.stderr
    assert "torch" not in done.stderr


@pytest.mark.parametrize("settings", [{"width": 16}, {"width": 16, "upconv": "symmetric"}], ids=str)
def test_folded_norms_and_winograd_change_no_prediction(tmp_path, settings, monkeypatch):
    monkeypatch.setattr("pipeline.inference.deployed.winograd_pays", lambda _: True)
    network = new_model(tiny("ptsn", **settings), torch.device("cpu"))
    network.head.start_at(3.0)
    for norm in (m for m in network.modules() if isinstance(m, torch.nn.BatchNorm2d)):
        for values in (norm.weight.data, norm.running_mean, norm.running_var):
            values.uniform_(0.5, 1.5)
        norm.running_mean -= 1
    save_model(tmp_path / "m", network, CARD)
    rgb = picture(640, 480)
    plain = Deployed(network.eval(), CARD)(torch.from_numpy(rgb)[None])[0].detach().numpy()
    assert plain.std() > 1e-3
    np.testing.assert_allclose(DepthEstimator(tmp_path / "m", "cpu")(rgb), plain, atol=1e-4)
