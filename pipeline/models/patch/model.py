"""The two networks' patches, fused into one map at 160×120 and perhaps refined."""

import torch
from torch import Tensor

from pipeline.dataset.batches import TrainingData
from pipeline.dataset.reduced import reduce_images
from pipeline.errors import noticing_divergence
from pipeline.models.method import Exhibit, Method, Monitor
from pipeline.models.patch import refinement
from pipeline.models.patch.branch import Branch
from pipeline.models.patch.fitting import Fitting
from pipeline.models.patch.patches import fuse
from pipeline.models.patch.settings import SIDE, Settings


class Model(Method):
    settings: Settings
    farthest: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.register_buffer("farthest", torch.ones([]))
        self.local, self.global_ = Branch(settings, local=True), Branch(settings, local=False)
        self.refiner = refinement.Refiner(settings) if settings.refinement else None

    def fit(self, data: TrainingData, device: torch.device, monitor: Monitor) -> None:
        self.farthest.fill_(data.depth_range.max)
        fitting = Fitting(self.settings, data, device)
        if self.refiner:
            with torch.random.fork_rng():  # so that the networks are those of an unrefined run
                fitting.fit_refiner(self.refiner)
        with noticing_divergence():
            monitor.validate(fitting.fit_branches([self.local, self.global_], monitor))

    def predict(self, images: Tensor) -> Tensor:
        return list(self._maps(images).values())[-1]

    def exhibits(self, image: Tensor) -> dict[str, Exhibit]:
        maps = {name: each[0] for name, each in self._maps(image[None]).items()}
        shown: dict[str, Exhibit] = {"The maps of a test frame": maps}
        for name, branch in (("local", self.local), ("global", self.global_)):
            shown[f"First-layer weights of the {name} network"] = branch.first_weights()
            if branch.dictionary:
                atoms = branch.dictionary.atoms.view(-1, 1, SIDE, SIDE)
                shown[f"Depth atoms of the {name} network"] = atoms
        if self.refiner:
            atoms = self.refiner.dictionary.atoms.view(-1, 4, refinement.SIDE, refinement.SIDE)
            shown |= {"Joint atoms: colour": atoms[:, :3], "Joint atoms: depth": atoms[:, 3:]}
        return shown

    def _maps(self, images: Tensor) -> dict[str, Tensor]:
        """In metres. The last is the prediction."""
        images = reduce_images(images)
        fused = fuse(self.local(images), self.global_(images))
        maps = dict(zip(("Local", "Global", "Fused"), fused, strict=True))
        if self.refiner:
            maps["Refined"] = self.refiner(images, maps["Fused"])
        return {name: self.farthest * shares for name, shares in maps.items()}
