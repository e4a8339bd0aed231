"""One step of the optimiser, as fast as the device allows."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pipeline.progress import notice
from pipeline.training import team
from pipeline.training.losses import depth_loss
from pipeline.training.replay import Replayed
from pipeline.training.settings import TrainingSettings
from pipeline.training.winograd import WinogradConvolutions, winograd_pays


class Stepper:
    """`half` is the 16-bit type to compute in, if any. Nothing here waits for a GPU."""

    def __init__(
        self,
        network: nn.Module,
        optimiser: torch.optim.Optimizer,
        settings: TrainingSettings,
        device: torch.device,
        half: torch.dtype | None,
        compiled: bool,
    ) -> None:
        self.optimiser, self.settings, self.device, self.half = optimiser, settings, device, half
        self.scaler = torch.amp.GradScaler(device.type, enabled=half == torch.float16)
        self._parts: dict[str, Any] = {"network": network, "optimiser": optimiser}
        self._peaks = [group["lr"] for group in optimiser.param_groups]
        self._unshared: Callable[[], Any] = nullcontext
        self._find_gradients: Callable[..., Tensor] = self._backpropagate
        if team.size() > 1:
            network = DistributedDataParallel(network, gradient_as_bucket_view=True)
            self._unshared = network.no_sync
        elif device.type == "cuda":
            self._find_gradients = Replayed(self._backpropagate, network.parameters())
        self._forward: Callable[[list[Tensor]], Tensor] = network
        self._kernels: Callable[[], Any] = nullcontext
        if compiled and _can_compile(device):
            torch.backends.cudnn.benchmark = True  # like compiling, it pays only in a long training
            self._forward = torch.compile(network, dynamic=False)
        elif winograd_pays(device) and not half:
            self._kernels = WinogradConvolutions

    def __call__(self, levels: list[Tensor], target: Tensor, rate_factor: float = 1) -> Tensor:
        """Learn from this process's share of a batch. Returns the whole batch's loss."""
        loss = self._find_gradients(target, *levels)
        for group, peak in zip(self.optimiser.param_groups, self._peaks, strict=True):
            group["lr"] = peak * rate_factor
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return team.total(loss)

    def state(self) -> dict[str, Any]:
        parts = self._parts | {"scaler": self.scaler}
        return {name: part.state_dict() for name, part in parts.items()}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts.items():
            part.load_state_dict(state[name])
        if state["scaler"]:  # empty if the run began on a device that needs none
            self.scaler.load_state_dict(state["scaler"])

    def _backpropagate(self, target: Tensor, *levels: Tensor) -> Tensor:
        pixels = team.total((target > 0).sum())
        *early, last = zip(
            *(maps.tensor_split(self.settings.accumulate) for maps in (target, *levels)),
            strict=True,
        )
        self.optimiser.zero_grad()
        with self._unshared():
            losses = [self._add_gradients(part, pixels) for part in early]
        return sum(losses, self._add_gradients(last, pixels))

    def _add_gradients(self, part: tuple[Tensor, ...], pixels: Tensor) -> Tensor:
        target, *levels = part
        with self._kernels(), torch.autocast(self.device.type, self.half, enabled=bool(self.half)):
            prediction = self._forward(levels)
        loss = depth_loss(prediction, target, self.settings, pixels)
        self.scaler.scale(loss * team.size()).backward()  # the team's gradients are averaged
        return loss.detach()


def _can_compile(device: torch.device) -> bool:
    try:
        torch.compile(lambda x: x.sin() + 1)(torch.ones(8, device=device))
    except RuntimeError as error:
        if team.rank() == 0:
            cause = str(error).strip().splitlines()[0]
            notice(f"training without torch.compile, which cannot work here ({cause})")
        return False
    return True
