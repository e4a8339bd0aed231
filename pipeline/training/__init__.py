"""The training loop that the networks share."""
