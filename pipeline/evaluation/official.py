"""Telling NYU's official test frames from any others, whichever copy they come from."""

from collections.abc import Iterable

from pipeline.files import fingerprint

# Of the scene names of the 654 frames, sorted.
_OFFICIAL = "f758be41f1376dad"


def is_official_test_set(scenes: Iterable[str]) -> bool:
    return fingerprint(sorted(scenes)) == _OFFICIAL
