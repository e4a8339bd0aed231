"""One step's loss and gradients. As a script under torchrun, it saves the team's."""

import sys

import torch

from pipeline.training import team
from tests.support.fitting import new_model, tiny


def gradients(**settings):
    """Batch norm is frozen and dropout off. The five frames differ in their holes and errors."""
    device = torch.device("cpu")
    model = new_model(tiny("ptsn", dropout=0, scale_invariant_weight=1, **settings), device)
    levels = [255 * torch.rand(5, 480 // k, 640 // k, 3) for k in (4, 2, 1)]
    share = torch.linspace(0.2, 1, 5).view(5, 1, 1)
    target = (1 + 8 * share * torch.rand(5, 128, 160)) * (torch.rand(5, 128, 160) < share)
    stepper, mine = model.stepper(device, 5), slice(team.rank(), None, team.size())
    model.eval()
    loss = stepper([level[mine] for level in levels], target[mine])
    return {"loss": loss} | {name: value.grad.clone() for name, value in model.named_parameters()}


if __name__ == "__main__":
    with team.joined(torch.device("cpu")):
        found = [gradients(), gradients(data_term="l1", accumulate=2)]
        torch.save(found, f"{sys.argv[1]}/{team.rank()}.pt")
