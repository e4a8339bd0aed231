"""The training loop. An epoch is one pass over the augmentation table."""

import time
from collections.abc import Sequence
from contextlib import closing

import torch
from torch import Tensor

from pipeline.dataset.batches import TrainingData
from pipeline.errors import NotFiniteError, PipelineError, StoppedError
from pipeline.models.method import Monitor
from pipeline.progress import notice, progress_bar
from pipeline.training import team
from pipeline.training.losses import finite_mean
from pipeline.training.schedule import batch_order, rate_factor, step_seed, validation_steps
from pipeline.training.step import Stepper
from pipeline.training.stopping import stop_requests
from pipeline.training.zoom import zoom_in


def train(stepper: Stepper, levels: Sequence[str], data: TrainingData, monitor: Monitor) -> None:
    settings, rank, processes = stepper.settings, team.rank(), team.size()
    order = batch_order(len(data.samples), settings)
    steps, smallest = len(order), len(order[-1])
    if smallest < processes * settings.accumulate:
        raise PipelineError(
            f"a batch of {smallest} cannot be shared among {processes} process(es) with "
            f"accumulate: {settings.accumulate}; raise batch_size, or lower one of those"
        )
    validate_after = validation_steps(steps, settings.epochs)
    log_every = min(max(steps // 100, 1), 200)  # reading the loss makes the host wait for a GPU

    done, losses = _resume(stepper, monitor, steps)
    seen = sum(map(len, order[:done]))
    timed, since = seen, time.perf_counter()
    shares = (batch[rank::processes] for batch in order[done:])
    total = len(data.samples) * settings.epochs
    with (
        stop_requests() as stop,
        closing(data.batches(shares, levels, stepper.device)) as batches,
        progress_bar("train", total, "sample", initial=seen, disable=rank > 0) as bar,
    ):
        for step, (images, target) in enumerate(batches, start=done + 1):
            torch.manual_seed(step_seed(settings.seed, step, rank))
            if settings.augment and settings.zoom > 1:
                images, target = zoom_in(images, target, settings.zoom)
            factor = rate_factor(step - 1, steps, settings.warm_up)
            losses.append(stepper(images, target, factor))
            seen += len(order[step - 1])
            bar.update(seen - bar.n)

            if step % log_every == 0 or step in validate_after:
                monitor.log(
                    seen,
                    loss=finite_mean(losses),
                    learning_rate=settings.learning_rate * factor,
                    images_per_second=(seen - timed) / (time.perf_counter() - since),
                )
                if step in validate_after:
                    bar.set_postfix(monitor.validate(seen), refresh=False)
                timed, losses, since = seen, [], time.perf_counter()

            stopping = team.anyone(stop.is_set())
            if stopping or monitor.wants_state(finished=step == steps):
                state = stepper.state()
                _require_finite([*losses, *state["network"].values()], step)
                monitor.keep_state(state | {"step": step, "losses": losses})
            if stopping:
                raise StoppedError(f"training was stopped at step {step} of {steps}")
    _require_finite(list(stepper.state()["network"].values()), steps)


def _resume(stepper: Stepper, monitor: Monitor, steps: int) -> tuple[int, list[Tensor]]:
    """The steps already done, and the losses not yet logged."""
    state = monitor.take_state()
    team.require_same(state["step"] if state else 0, "their checkpoints")
    if not state:
        return 0, []
    stepper.restore(state)
    if team.rank() == 0:
        notice(f"Resuming after step {state['step']} of {steps}")
    return state["step"], [loss.to(stepper.device) for loss in state["losses"]]


def _require_finite(tensors: list[Tensor], step: int) -> None:
    if not torch.stack([tensor.isfinite().all() for tensor in tensors]).all():
        raise NotFiniteError(f"the loss or the weights are not finite by step {step}")
