"""Writing a patch as a sum of a few learnt atoms."""

import warnings

import torch
from torch import Tensor, nn


class Dictionary(nn.Module):
    """A signal's code x minimises ‖signal - x·atoms‖² + penalty·‖x‖₁."""

    atoms: Tensor
    step: Tensor

    def __init__(self, atoms: int, length: int, penalty: float) -> None:
        super().__init__()
        self.penalty = penalty
        self.register_buffer("atoms", torch.zeros(atoms, length))
        self.register_buffer("step", torch.ones([]))

    def fit(self, signals: Tensor) -> None:
        from sklearn.decomposition import MiniBatchDictionaryLearning  # predicting needs none

        learner = MiniBatchDictionaryLearning(
            len(self.atoms),
            alpha=self.penalty / 2,  # its squared error is halved
            max_iter=1,
            fit_algorithm="cd",
            transform_max_iter=30,
            random_state=int(torch.randint(2**31, [])),
        )
        with warnings.catch_warnings(action="ignore"):  # rough codes serve for learning atoms
            self.use(signals.new_tensor(learner.fit(signals.double().cpu().numpy()).components_))

    def use(self, atoms: Tensor) -> None:
        self.atoms.copy_(atoms)
        self.step.copy_(torch.linalg.matrix_norm(atoms, 2).clamp(min=1) ** -2)

    def encode(self, signals: Tensor, iterations: int = 30) -> Tensor:
        """By FISTA: scikit-learn's coders take one signal at a time, on a CPU."""
        pull = self.step * signals @ self.atoms.T
        identity = torch.eye(len(self.atoms), device=signals.device)
        keep, dead = identity - self.step * self.atoms @ self.atoms.T, self.step * self.penalty / 2
        codes = ahead = torch.zeros_like(pull)
        for number in range(iterations):
            moved = ahead @ keep + pull
            before, codes = codes, moved - moved.clamp(-dead, dead)
            ahead = codes + number / (number + 3) * (codes - before)
        return codes
