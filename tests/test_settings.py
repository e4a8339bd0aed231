import copy

import pytest

from pipeline.errors import PipelineError
from tests.support.project import ROOT
from workflow_scripts.check import check_params
from workflow_scripts.params import load_yaml

PARAMS = load_yaml(str(ROOT / "params.yaml"))


@pytest.mark.parametrize("profile", PARAMS["profiles"])
def test_the_shipped_profiles_pass(profile, capsys):
    check_params(PARAMS | {"profile": PARAMS["profiles"][profile]})
    assert capsys.readouterr().err == ""


def test_the_demo_is_the_default():
    assert (ROOT / "params.yaml").read_text().endswith("\nprofile: *demo\n")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("profile.sample.frame", 5, "is not a setting; did you mean frames?"),
        ("profile.agument", {}, "is not a setting; did you mean augment?"),
        ("profile.source.rooms.tarin", 5, "is not a setting; did you mean train?"),
        ("profile.sample.frames", 0, "must be at least 1, not 0"),
        ("profile.sample.frames", "47,000", "must be a whole number, not '47,000'"),
        ("profile.sample.frames", True, "must be a whole number, not True"),
        ("profile.sample", 5, "must hold keys and values, not 5"),
        ("profile.augment.samples", 5, "must be at least sample.frames"),
        ("profile.augment.flip", "yes", "must be true or false, not 'yes'"),
        ("profile.split.validation", 1, "must be at least 0 and below 1, not 1"),
        ("profile.pyramid.fill", "edge", "must be one of none, rim, all, not 'edge'"),
        ("profile.depth.max", 10_000, "must be above min and at most 65.535"),
        ("profile.source.raw", "a.zip", "needs labelled, not rooms"),
        ("profile.models.ptsn.learning_rate", -1, "must be above 0, not -1"),
        ("profile.models.ptsn.learning_rate", float("nan"), "must be a number, not nan"),
        (
            "profile.models.ptsn.method",
            "pstn",
            "must be one of dino, mean, patch, ptsn, svr, not 'pstn'",
        ),
        ("profile.models.ptsn.streams", [], "must list some of 1, 2, 3"),
        ("profile.models.ptsn.streams", [2, 2], "must list some of 1, 2, 3"),
        ("profile.models.ptsn.streams", [True], "must be one of 1, 2, 3"),
        ("profile.report.baseline", "pstn", "must be one of its models"),
        ("profile.models.mean.epochs", 3, "is not a setting; choose from"),
        ("profile.models.mean.starts_from", "resnet50", "must be nothing"),
        ("profile.name", "a; rm x", "must be a letter, then letters, digits, _ or -"),
        ("profile.name", "stores", "cannot be stores"),
        ("profiles.paper.name", "demo", "must be paper"),
        ("machine.device", "gpu", "must be auto, cpu, cuda or cuda:N, not 'gpu'"),
        ("web.mirrors", "http://example.org", "must be a list"),
    ],
)
def test_a_bad_setting_is_named(key, value, message):
    params = section = copy.deepcopy(PARAMS)
    *path, last = key.split(".")
    for name in path:
        section = section[name]
    section[last] = value
    with pytest.raises(PipelineError) as error:
        check_params(params)
    assert str(error.value).startswith(f"{key} {message}")


def test_pretrained_weights_must_be_listed():
    profile = copy.deepcopy(PARAMS["profiles"]["paper"])
    with pytest.raises(PipelineError, match="starts_from must be one of nothing, not 'resnet50'"):
        check_params({"profile": profile | {"weights": {}}})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": {"folder": "."}}, "holds the project's own data"),
        ({"weights": {"own": {"file": "data/demo/models/ptsn.safetensors"}}}, "copy it elsewhere"),
    ],
)
def test_an_input_that_a_run_would_overwrite_is_refused(change, message):
    with pytest.raises(PipelineError, match=message):
        check_params({"profile": PARAMS["profile"] | change})


@pytest.mark.parametrize(
    "url",
    [
        "ftp://me:secret@example.org/a.mat",
        "http://me:secret/secret@example.org/a.mat?key=secret",
        "http://me:secret[@example.org/a.mat",
        ["https://example.org/a.mat?key=secret&sign=secret"],
    ],
)
def test_a_refused_url_is_shown_without_its_credentials(url):
    with pytest.raises(PipelineError, match=r"labelled must be .*example\.org/a\.mat") as error:
        check_params({"profile": PARAMS["profile"] | {"source": {"labelled": url}}})
    assert "secret" not in str(error.value)


def test_broken_yaml_is_named_by_its_line_and_not_quoted(tmp_path):
    (tmp_path / "p.yaml").write_text(f"a: 1\nraw: http://me:{'secret' * 20}@example.org: 2\n")
    with pytest.raises(PipelineError, match="not valid YAML on line 2") as error:
        load_yaml(str(tmp_path / "p.yaml"))
    assert "secret" not in str(error.value)
