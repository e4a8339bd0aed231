"""Features, PCA and a support vector regression for each patch, then smoothing."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pipeline.dataset.batches import TrainingData
from pipeline.dataset.reduced import reduce_depths, reduce_images, reduced_batches
from pipeline.errors import PipelineError
from pipeline.models.method import Curve, Exhibit, Method, Monitor
from pipeline.models.svr.features import features_of, filter_bank
from pipeline.models.svr.settings import FEATURES, Settings
from pipeline.progress import notice, progress_bar

_FAINTEST = 1e-4  # energies span decades, so their logarithm is used, with this floor
_IMAGES_AT_ONCE, _FEWEST_AN_IMAGE = 16, 4
_KERNEL_CACHE_MB = 1500


class Model(Method):
    settings: Settings
    bank: Tensor
    centre: Tensor
    axes: Tensor  # standardise, project and scale to unit length
    energy: Tensor  # the share of the variance in the first n components
    support: Tensor
    weights: Tensor
    offset: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.register_buffer("bank", filter_bank())
        for name, shape in {
            "centre": [FEATURES],
            "axes": [FEATURES, settings.components],
            "energy": [FEATURES],
            "support": [0, settings.components + 2],
            "weights": [0],
            "offset": [],
        }.items():
            self.register_buffer(name, torch.zeros(shape))
        self.register_load_state_dict_pre_hook(_make_room)

    def fit(self, data: TrainingData, device: torch.device, monitor: Monitor) -> None:
        features, places, depths = self._draw(data, device)
        self._fit_axes(features)
        inputs = self._inputs(features, places)
        notice(f"Fitting the kernel regression to {len(inputs):,} positions")
        self.fit_kernel(inputs, depths)
        fitted = torch.cat([self.regress(part) for part in inputs.split(1024)])
        monitor.log(len(inputs), loss=F.mse_loss(fitted, depths).item())
        monitor.validate(len(inputs))

    def fit_kernel(self, inputs: Tensor, depths: Tensor) -> None:
        from sklearn.svm import SVR  # slow to import, and predicting needs none of it

        settings, spread = self.settings, depths.std(correction=0).item() or 1.0
        machine = SVR(
            gamma=settings.gamma,
            C=settings.penalty * spread,
            epsilon=settings.epsilon * spread,
            cache_size=_KERNEL_CACHE_MB,
        ).fit(inputs.cpu().numpy(), depths.cpu().numpy())
        self.support = inputs.new_tensor(machine.support_vectors_).reshape(-1, inputs.shape[1])
        self.weights = inputs.new_tensor(machine.dual_coef_[0])
        self.offset = inputs.new_tensor(machine.intercept_[0])

    def regress(self, inputs: Tensor) -> Tensor:
        """What scikit-learn's `predict` gives, as matrix products."""
        gamma = self.settings.gamma
        exponents = F.linear(
            2 * gamma * inputs, self.support, -gamma * self.support.square().sum(1)
        )
        exponents -= gamma * inputs.square().sum(-1, keepdim=True)
        return exponents.exp_() @ self.weights + self.offset

    def predict(self, images: Tensor) -> Tensor:
        depths = self.regress(self._inputs(*self._describe(reduce_images(images))))
        if not (sigma := self.settings.smoothing / self.settings.patch):
            return depths
        down, across = (_smoother(side, sigma, depths.device) for side in depths.shape[1:])
        return down @ depths @ across.T

    def exhibits(self, image: Tensor) -> dict[str, Exhibit]:
        kept = self.settings.components
        title = f"PCA: {kept} components keep {self.energy[kept - 1]:.1%} of the energy"
        return {title: Curve("Components", "Share of the energy", self.energy)}

    def _describe(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's features [N, H, W, 646], and its row and column from -1 to 1."""
        features = features_of(images, self.bank, self.settings.patch).permute(0, 2, 3, 1)
        sides = [torch.linspace(-1, 1, side, device=images.device) for side in features.shape[1:3]]
        places = torch.stack(torch.meshgrid(sides, indexing="ij"), dim=-1)
        return (features + _FAINTEST).log(), places.expand(images.shape[0], -1, -1, -1)

    def _inputs(self, features: Tensor, places: Tensor) -> Tensor:
        projected = (features - self.centre) @ self.axes
        return torch.cat([projected, self.settings.place_weight * places], dim=-1)

    def _draw(self, data: TrainingData, device: torch.device) -> list[Tensor]:
        """Features, places and depths of random patches, spread evenly over the samples."""
        wanted = self.settings.positions
        each = max(_FEWEST_AN_IMAGE, math.ceil(wanted / len(data.samples)))
        samples = torch.randperm(len(data.samples))[: math.ceil(wanted / each)].numpy()
        order = np.array_split(samples, math.ceil(len(samples) / _IMAGES_AT_ONCE))
        drawn = []
        for images, depths in progress_bar(
            "features", len(order), "batch", iterable=reduced_batches(data, order, device)
        ):
            depths = reduce_depths(depths, self.settings.patch)
            lots = (torch.rand_like(depths) + (depths == 0)).flatten(1)  # holes come last
            chosen = (lots.argsort().argsort() < each).view_as(depths) & (depths > 0)
            drawn.append([part[chosen] for part in (*self._describe(images), depths)])
        parts = [torch.cat(part)[:wanted] for part in zip(*drawn, strict=True)]
        if len(parts[0]) < 2:
            raise PipelineError("the training frames have no depth within the profile's range")
        return parts

    def _fit_axes(self, features: Tensor) -> None:
        from sklearn.decomposition import PCA

        spread = features.std(0).clamp(min=1e-3)
        pca = PCA(svd_solver="covariance_eigh").fit((features / spread).double().cpu().numpy())
        variances, kept = pca.explained_variance_ + 1e-12, self.settings.components
        axes = features.new_tensor(pca.components_[:kept].T / variances[:kept].sum() ** 0.5)
        self.centre = features.mean(0)
        self.axes[:, : axes.shape[1]] = axes / spread[:, None]  # few positions give fewer axes
        self.energy.fill_(1)[: len(variances)] = axes.new_tensor(
            variances.cumsum() / variances.sum()
        )


def _smoother(side: int, sigma: float, device: torch.device) -> Tensor:
    """A Gaussian blur along one axis, as a matrix."""
    steps = torch.arange(side, device=device)
    return (-((steps - steps[:, None]) / sigma).square() / 2).softmax(1)


def _make_room(model: Model, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """How many support vectors there are is known only from the file."""
    for name in ("support", "weights"):
        getattr(model, name).resize_as_(state[prefix + name])
