"""What each step of a training does. It follows from the settings, so a run can resume anywhere."""

import math

import numpy as np

from pipeline.training.settings import TrainingSettings

_FEWEST_VALIDATIONS = 4  # so that a run of one epoch has a curve too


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


def validation_steps(steps: int, epochs: int) -> set[int]:
    count = epochs * math.ceil(_FEWEST_VALIDATIONS / epochs)
    return {math.ceil(steps * (n + 1) / count) for n in range(count)}


def rate_factor(step: int, steps: int, warm_up: float) -> float:
    """A straight rise to 1, then half a cosine down towards 0."""
    rising = math.floor(warm_up * steps)
    if step < rising:
        return (step + 1) / (rising + 1)
    return 0.5 + 0.5 * math.cos(math.pi * (step - rising) / (steps - rising))


def step_seed(seed: int, step: int, rank: int) -> int:
    """For dropout and the like."""
    return int(np.random.SeedSequence([seed, step, rank]).generate_state(1)[0])
