"""NYU's labelled frames, from the reference files."""

from benchmarks.support import reference
from pipeline.sources.images import read_pair
from pipeline.sources.manifest import read_manifest


def labelled_frames(split, every=1):
    """Pairs of RGB and metres."""
    table = read_manifest(reference() / "nyu/labelled/frames.csv")
    return map(read_pair, table[table.split == split][::every].to_dict("records"))
