"""The `ptsn` command."""
