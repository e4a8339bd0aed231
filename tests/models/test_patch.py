import numpy as np
import pytest
import torch
from sklearn.decomposition import sparse_encode
from torch import nn
from torch.nn import functional as F

from pipeline.dataset.frame import make_frame
from pipeline.errors import PipelineError
from pipeline.models.patch import patches
from pipeline.models.patch.branch import Branch
from pipeline.models.patch.dictionary import Dictionary
from pipeline.models.patch.pretraining import BoltzmannMachine, SparseAutoencoder
from pipeline.models.patch.refinement import Refiner
from pipeline.models.patch.whitening import Whitening
from tests.support.fitting import DEVICES, fit, tiny
from tests.support.frames import CAMERA, frame_of, training_data


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def descend(learner, inputs, steps=400):
    optimiser = torch.optim.Adam(learner.parameters(), 0.02)
    for _ in range(steps):
        optimiser.zero_grad()
        learner(inputs).backward()
        optimiser.step()


@pytest.mark.parametrize(("components", "zca"), [(12, False), (5, False), (12, True)])
def test_whitened_patches_have_unit_covariance(components, zca):
    colours = 3 + torch.randn(2000, 12) @ (torch.rand(12, 12) + 2 * torch.eye(12))
    whitening = Whitening(12, components, zca)
    whitening.fit(colours)
    white = whitening(colours)
    torch.testing.assert_close(white.T.cov(), torch.eye(components), atol=1e-3, rtol=0)
    assert white.mean(0).abs().max() < 1e-3
    if zca:  # each value stays nearest to the one that it came from
        likeness = torch.cat([colours, white], 1).T.corrcoef()[:12, 12:]
        assert likeness.argmax(1).tolist() == list(range(12))


@pytest.mark.parametrize(
    ("target", "weight", "reached"), [(0.05, 30, 1), (0.8, 30, 1), (0.05, 0, 0)]
)
def test_the_penalty_moves_mean_activation_to_its_target(target, weight, reached):
    layer, inputs = nn.Linear(10, 16), torch.randn(500, 10)
    descend(SparseAutoencoder(layer, True, target, weight), inputs)
    assert ((layer(inputs).sigmoid().mean(0) - target).abs().max() < 0.03) == reached


@pytest.mark.parametrize("real", [True, False])
def test_a_boltzmann_machines_reconstruction_error_falls(real):
    kinds = torch.randn(4, 20) if real else torch.rand(4, 20).round()
    inputs, machine = kinds.repeat(50, 1), BoltzmannMachine(nn.Linear(20, 12), real)
    before = F.mse_loss(machine.reconstruct(inputs), inputs)
    descend(machine, inputs)
    assert F.mse_loss(machine.reconstruct(inputs), inputs) < 0.25 * before


def test_true_patches_fuse_back_to_the_true_map():
    truth = 1 + 5 * torch.rand(2, 1, 120, 160)
    local, coarse = patches.cut_evenly(truth, 24, 8), F.avg_pool2d(truth, 4)
    _, global_, fused = patches.fuse(
        local - local.mean(2, keepdim=True), patches.cut_evenly(coarse, 24, 2)
    )
    torch.testing.assert_close(global_, coarse[:, 0])
    torch.testing.assert_close(fused, truth[:, 0])


@pytest.mark.parametrize("local", [True, False])
def test_a_drawn_patch_has_the_depth_and_the_place_of_its_colours(local):
    depths = (0.1 + torch.arange(160) / 200).expand(2, 120, -1)
    images, holed = depths[:, None].expand(-1, 3, -1, -1), depths.clone()
    holed[:, 50:60] = 0
    drawn = Branch(tiny("patch", noise=0), local).draw(images, holed, 20)
    colours = drawn.colours[:, :576]
    expected = colours - colours.mean(1, keepdim=True) * local
    torch.testing.assert_close(drawn.depths[drawn.known], expected[drawn.known])
    assert not drawn.known.all()
    assert torch.stack([colours[:, 0], drawn.places[:, 1]]).corrcoef()[0, 1] > 0.999
    assert (colours[:, 23] - colours[:, 0]).tolist() == pytest.approx(
        [(23 if local else 92) / 200] * 40, abs=1e-5
    )


def planted(count, atoms):
    codes = torch.zeros(count, len(atoms))
    chosen = torch.rand_like(codes).topk(2).indices
    return codes.scatter(1, chosen, (1 + torch.rand(count, 2)) * torch.randn(count, 2).sign())


def test_sparse_coding_recovers_planted_codes_as_scikit_learn_does():
    dictionary, atoms = Dictionary(48, 32, penalty=0.1), F.normalize(torch.randn(48, 32))
    dictionary.use(atoms)
    signals = (codes := planted(50, atoms)) @ atoms
    found = dictionary.encode(signals, iterations=200)
    assert torch.equal(found.abs() > 0.2, codes != 0)
    theirs = sparse_encode(signals.double(), atoms.double(), algorithm="lasso_cd", alpha=0.05)
    assert found.numpy() == pytest.approx(theirs, abs=1e-2)
    assert (dictionary.encode(signals) - codes).abs().mean() < 0.01


def test_a_dictionary_learns_planted_atoms():
    dictionary, atoms = Dictionary(16, 32, penalty=0.6), F.normalize(torch.randn(8, 32))
    dictionary.fit(planted(20_000, atoms) @ atoms)
    assert (atoms @ dictionary.atoms.T).abs().amax(1).min() > 0.95


def test_refinement_sharpens_a_blurred_step_that_the_colours_show():
    steps = (torch.arange(160) // 11 % 2).float().expand(1, 120, -1)
    images, truth = steps[:, None].expand(-1, 3, -1, -1), 0.3 + 0.1 * steps
    refiner = Refiner(tiny("patch", refinement=1, atoms=16))
    refiner.dictionary.fit(refiner.draw(images, truth, 3000))
    blurred = F.avg_pool2d(truth, 5, 1, 2, count_include_pad=False)
    assert F.mse_loss(refiner(images, blurred), truth) < 0.5 * F.mse_loss(blurred, truth)


@pytest.fixture
def data(tmp_path):
    """Red is near and blue is far."""
    kinds = (((200, 50, 50), 2.0), ((50, 50, 200), 6.0))
    frames = [
        make_frame(np.full((480, 640, 3), rgb, np.uint8), CAMERA, depth=np.full((480, 640), metres))
        for rgb, metres in kinds
    ]
    return training_data(tmp_path, frames)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "kind",
    [
        {"pretraining": "autoencoder", "hidden": [8, 8]},
        {"pretraining": "rbm", "refinement": 0.5},
        {"output": "codes", "hidden": [32]},
        {"network": "cnn", "hidden": [6], "components": 1, "learning_rate": 0.02},
    ],
    ids=str,
)
def test_each_kind_of_network_learns(data, kind, device):
    settings = tiny(
        "patch", patches=5000, early_patches=600, atoms=4, **{"learning_rate": 0.1} | kind
    )
    _, points = fit(settings, data, device)
    assert points[-1][2]["rmse"] < 0.6  # the mean depth would score 2


def test_refinement_leaves_the_networks_as_they_were(data):
    plain, refined = (
        fit(tiny("patch", refinement=b, atoms=4), data)[0].state_dict() for b in (0, 1)
    )
    assert all(torch.equal(plain[name], refined[name]) for name in plain)


def test_a_diverging_run_names_the_setting(tmp_path):
    with pytest.raises(PipelineError, match="lower learning_rate"):
        fit(
            tiny("patch", learning_rate=1e30),
            training_data(tmp_path, [frame_of(2.0), frame_of(3.0)]),
        )
