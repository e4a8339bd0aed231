"""Algorithm 1: whiten, pretrain layer by layer, fit the last layer alone, then all together."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from pipeline.dataset.batches import TrainingData
from pipeline.dataset.reduced import reduced_batches
from pipeline.errors import PipelineError
from pipeline.models.method import Monitor
from pipeline.models.patch.branch import Branch, Examples
from pipeline.models.patch.pretraining import BoltzmannMachine, SparseAutoencoder
from pipeline.models.patch.refinement import Refiner
from pipeline.models.patch.settings import Settings
from pipeline.progress import progress_bar
from pipeline.training.losses import finite_mean
from pipeline.training.schedule import rate_factor, validation_steps

_IMAGES, _EACH = 32, 8  # a batch has this many images, and patches of each
_BATCH = _IMAGES * _EACH
_MOST_KEPT = 20_000  # patches that whitening and dictionaries are fitted to
_WARM_UP = 0.05

Loss = Callable[[Examples], Tensor]


class Fitting:
    """Patches are drawn afresh for every step, so memory does not grow with their number."""

    def __init__(self, settings: Settings, data: TrainingData, device: torch.device) -> None:
        self.settings, self.data, self.device = settings, data, device
        self.early_steps, self.steps = (
            math.ceil(patches * len(data.frames) / _BATCH)
            for patches in (settings.early_patches, settings.patches)
        )
        self._kept_steps = min(self.early_steps, _MOST_KEPT // _BATCH)

    def fit_branches(self, branches: Sequence[Branch], monitor: Monitor) -> int:
        """Side by side, on the same images. Returns the patches that each has learnt depth from."""
        for branch in branches:
            drawn = [branch.draw(*batch, _EACH) for batch in self._batches(self._kept_steps)]
            examples = Examples(*map(torch.cat, zip(*drawn, strict=True)))
            useful = _require_some(examples.known.any(1))
            branch.prepare(Examples(*(part[useful] for part in examples)))
        if self.settings.pretraining != "none":
            for layer in range(len(self.settings.hidden)):
                self._pretrain(branches, layer)

        losses: list[Loss] = [branch.loss for branch in branches]
        outputs, seen = [branch.output for branch in branches], 0
        for title, parts, steps in (
            ("last layer", outputs, self.early_steps),
            ("all layers", branches, self.steps),
        ):
            checks = validation_steps(steps, 1) - {steps} if parts is branches else set()
            recent = []
            for step, loss in self._descend(title, branches, parts, losses, steps):
                seen += _BATCH
                recent.append(loss)
                if step % max(1, self.steps // 100) == 0 or step == steps:
                    monitor.log(seen, loss=finite_mean(recent))
                    recent = []
                if step in checks:
                    monitor.validate(seen)
        return seen

    def fit_refiner(self, refiner: Refiner) -> None:
        signals = torch.cat([refiner.draw(*b, _EACH) for b in self._batches(self._kept_steps)])
        _require_some(signals.new_ones(len(signals)))
        refiner.dictionary.fit(signals)

    def _pretrain(self, branches: Sequence[Branch], layer: int) -> None:
        settings, real = self.settings, layer == 0

        def learner_of(branch: Branch) -> nn.Module:
            linear = cast(nn.Linear, branch.hidden[2 * layer])
            if settings.pretraining == "rbm":
                return BoltzmannMachine(linear, real)
            return SparseAutoencoder(linear, real, settings.sparsity, settings.sparsity_weight)

        def loss_of(branch: Branch, learner: nn.Module) -> Loss:
            below = nn.Sequential(branch.whitening, branch.hidden[: 2 * layer])
            return lambda examples: learner(below(examples.colours).detach())

        learners = [learner_of(branch).to(self.device) for branch in branches]
        losses = list(map(loss_of, branches, learners, strict=True))
        steps = self._descend(f"layer {layer + 1}", branches, learners, losses, self.early_steps)
        finite_mean([loss for _, loss in steps])

    def _descend(
        self,
        title: str,
        branches: Sequence[Branch],
        parts: Sequence[nn.Module],
        losses: list[Loss],
        steps: int,
    ) -> Iterator[tuple[int, Tensor]]:
        """Train only `parts`, giving each step's number and loss."""
        settings, parameters = self.settings, list(nn.ModuleList(parts).parameters())
        # The losses are small, and AdamW's usual epsilon would damp them.
        optimiser = torch.optim.AdamW(
            parameters, weight_decay=settings.weight_decay, eps=1e-12, fused=True
        )
        batches = progress_bar(title, steps, "batch", iterable=self._batches(steps))
        for step, (images, depths) in enumerate(batches):
            rate = settings.learning_rate * rate_factor(step, steps, _WARM_UP)
            optimiser.param_groups[0]["lr"] = rate
            pairs = zip(branches, losses, strict=True)
            loss = torch.stack(
                [of(branch.draw(images, depths, _EACH)) for branch, of in pairs]
            ).sum()
            optimiser.zero_grad()
            loss.backward(inputs=parameters)
            optimiser.step()
            yield step + 1, loss.detach()

    def _batches(self, steps: int) -> Iterator[tuple[Tensor, Tensor]]:
        order = torch.randint(len(self.data.samples), (steps, _IMAGES)).numpy()
        for images, metres in reduced_batches(self.data, order, self.device):
            yield images, metres / self.data.depth_range.max


def _require_some(useful: Tensor) -> Tensor:
    if useful.sum() < 2:
        raise PipelineError("the training frames have too little depth within the profile's range")
    return useful
