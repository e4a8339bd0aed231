"""One of the two networks: from a colour patch to a depth patch.

Depths here are shares of the greatest, so no setting depends on the size of the scenes.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.dataset.reduced import reduce_depths
from pipeline.models.patch import patches
from pipeline.models.patch.dictionary import Dictionary
from pipeline.models.patch.settings import COLOURS, SIDE, Settings
from pipeline.models.patch.whitening import Whitening

_PLACE_TERMS = 5
_LOCAL_SPAN = 0.5  # the logistic output covers this much, about the patch's mean


class Examples(NamedTuple):
    colours: Tensor  # [P, 3·24·24]
    places: Tensor  # [P, 2]: row and column, from -1 to 1
    depths: Tensor  # [P, 24·24]; a hole holds the mean of the patch's readings
    known: Tensor


class Branch(nn.Module):
    """A local one gives depth less the patch's mean. A global one sees more, and gives depth."""

    usual: Tensor

    def __init__(self, settings: Settings, local: bool) -> None:
        super().__init__()
        self.settings, self.local = settings, local
        self.reduction = 1 if local else patches.REDUCTION
        self.register_buffer("usual", torch.zeros([]))  # the mean of its targets
        self.whitening = Whitening(COLOURS, settings.components, zca=settings.network == "cnn")
        self.hidden, features = (_cnn if settings.network == "cnn" else _dense)(settings)
        coded = settings.output == "codes"
        self.output = nn.Linear(features + _PLACE_TERMS, settings.atoms if coded else SIDE**2)
        self.dictionary = (
            Dictionary(settings.atoms, SIDE**2, settings.code_penalty) if coded else None
        )
        for parameter in self.output.parameters():  # so that it starts at the usual depth
            nn.init.zeros_(parameter)

    def draw(self, images: Tensor, depths: Tensor, count: int) -> Examples:
        """`count` random patches of each image, with noise."""
        if self.reduction > 1:  # from a random pixel on, so that patches can start at any
            top, left = torch.randint(self.reduction, [2]).tolist()
            images = F.avg_pool2d(images[..., top:, left:], self.reduction)
            depths = reduce_depths(depths[:, top:, left:], self.reduction)
        corners = patches.random_corners(images, count, SIDE)
        colours, targets = (
            patches.cut_at(maps, corners, SIDE) for maps in (images, depths[:, None])
        )
        known = targets > 0
        relative = patches.less_mean(targets, known)
        mean = (targets - relative).amax(1, keepdim=True)
        return Examples(
            colours.add_(torch.randn_like(colours), alpha=self.settings.noise),
            2 * corners.flatten(0, 1) / (corners.new_tensor(images.shape[2:]) - SIDE) - 1,
            relative if self.local else relative + mean,
            known,
        )

    def prepare(self, examples: Examples) -> None:
        """Learn what needs no gradient. Every example has a reading."""
        self.whitening.fit(examples.colours)
        self.usual.copy_(examples.depths.mean())
        if self.dictionary:
            self.dictionary.fit(examples.depths - self.usual)

    def loss(self, examples: Examples) -> Tensor:
        """The squared error of a pixel, or its share of that of the codes."""
        outputs, known = self._outputs(examples.colours, examples.places), examples.known
        if self.dictionary:
            errors = outputs - self.dictionary.encode(examples.depths - self.usual)
            return (errors.square().sum(1) * known.float().mean(1)).sum() / known.sum().clamp(min=1)
        return (
            (self._depths(outputs) - examples.depths).square() * known
        ).sum() / known.sum().clamp(min=1)

    def forward(self, images: Tensor) -> Tensor:
        """The depth patches [N, P, 24·24] that cover each image."""
        images, stride = F.avg_pool2d(images, self.reduction), patches.STRIDE // self.reduction
        counts = [(side - SIDE) // stride + 1 for side in images.shape[2:]]
        sides = [torch.linspace(-1, 1, count, device=images.device) for count in counts]
        places = torch.stack(torch.meshgrid(sides, indexing="ij"), dim=-1).flatten(0, 1)
        colours = patches.cut_evenly(images, SIDE, stride)
        outputs = self._outputs(colours.flatten(0, 1), places.repeat(images.shape[0], 1))
        return self._depths(outputs).unflatten(0, (-1, len(places)))

    def first_weights(self) -> Tensor:
        """As pictures [units, 3, H, W]."""
        first = next(layer for layer in self.hidden if isinstance(layer, nn.Linear | nn.Conv2d))
        if isinstance(first, nn.Conv2d):
            return first.weight
        return (first.weight @ self.whitening.axes.T).unflatten(1, (3, SIDE, SIDE))

    def _outputs(self, colours: Tensor, places: Tensor) -> Tensor:
        terms = torch.cat([places, places.square(), places.prod(1, keepdim=True)], dim=1)
        features = self.hidden(self.whitening(colours))
        return self.output(torch.cat([features, terms * float(self.settings.places)], dim=1))

    def _depths(self, outputs: Tensor) -> Tensor:
        if self.dictionary:
            return self.usual + outputs @ self.dictionary.atoms
        if self.local:
            return _LOCAL_SPAN * (outputs.sigmoid() - 0.5)
        return (outputs + (self.usual / (1 - self.usual)).log()).sigmoid()


def _dense(settings: Settings) -> tuple[nn.Sequential, int]:
    layers: list[nn.Module] = []
    for inputs, units in pairwise((settings.components, *settings.hidden)):
        layers += [nn.Linear(inputs, units), nn.Sigmoid()]
    return nn.Sequential(*layers), settings.hidden[-1]


def _cnn(settings: Settings) -> tuple[nn.Sequential, int]:
    layers: list[nn.Module] = [nn.Unflatten(1, (3, SIDE, SIDE))]
    for inputs, filters in pairwise((3, *settings.hidden)):
        layers += [nn.Conv2d(inputs, filters, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
    side = SIDE >> len(settings.hidden)
    return nn.Sequential(*layers, nn.Flatten()), settings.hidden[-1] * side**2
