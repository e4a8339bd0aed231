"""The training loop. An epoch is one pass over the augmentation table."""

import math
import time
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from pipeline.dataset.batches import TrainingData
from pipeline.errors import NotFiniteError
from pipeline.models.device import uses_bf16
from pipeline.models.method import Monitor
from pipeline.progress import progress_bar
from pipeline.training.losses import depth_loss
from pipeline.training.optimiser import make_optimiser, rate_factor
from pipeline.training.settings import TrainingSettings

_FEWEST_VALIDATIONS = 4  # so that a run of one epoch has a curve too


def train(
    network: nn.Module,
    levels: Sequence[str],
    rate_multiples: dict[nn.Module, float],
    settings: TrainingSettings,
    data: TrainingData,
    device: torch.device,
    monitor: Monitor,
) -> None:
    order = batch_order(len(data.samples), settings)
    steps = len(order)
    validations = settings.epochs * math.ceil(_FEWEST_VALIDATIONS / settings.epochs)
    validate_after = {math.ceil(steps * (n + 1) / validations) for n in range(validations)}
    log_every = min(max(steps // 100, 1), 200)  # reading the loss makes the host wait for a GPU

    optimiser = make_optimiser(network, rate_multiples, settings)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: rate_factor(step, steps, settings.warm_up)
    )
    bf16 = uses_bf16(device, settings.precision)
    seen, logged, losses, since = 0, 0, [], time.perf_counter()
    network.train()
    with progress_bar("train", len(data.samples) * settings.epochs, "sample") as bar:
        for step, (images, target) in enumerate(data.batches(order, levels, device), start=1):
            with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
                prediction = network(images)
            loss = depth_loss(prediction, target, settings)
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            rate = settings.learning_rate * rate_factor(step - 1, steps, settings.warm_up)
            schedule.step()
            losses.append(loss.detach())
            seen += len(target)
            bar.update(len(target))

            if step % log_every == 0 or step in validate_after:
                mean_loss = torch.stack(losses).mean().item()
                if not math.isfinite(mean_loss):
                    raise NotFiniteError(f"the loss is {mean_loss} by step {step}")
                speed = (seen - logged) / (time.perf_counter() - since)
                monitor.log(seen, loss=mean_loss, learning_rate=rate, images_per_second=speed)
                if step in validate_after:
                    bar.set_postfix(monitor.validate(seen), refresh=False)
                logged, losses, since = seen, [], time.perf_counter()


def batch_order(samples: int, settings: TrainingSettings) -> list[np.ndarray]:
    """The sample numbers of every step: each sample once an epoch, in a new order each time."""
    random = np.random.RandomState(settings.seed)
    batches = math.ceil(samples / settings.batch_size)
    # Split evenly: a last batch of one or two would unsettle batch norm just before scoring.
    return [
        batch
        for _ in range(settings.epochs)
        for batch in np.array_split(random.permutation(samples), batches)
    ]
