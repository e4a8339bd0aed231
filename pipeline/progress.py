"""Progress bars with the time left, which stay quiet in logs."""

import sys
from typing import Any

from tqdm import tqdm

from pipeline.errors import without_credentials


def progress_bar(title: str, total: int, unit: str = "frame", **options: Any) -> tqdm:
    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        mininterval=0.2 if sys.stderr.isatty() else 30,
        maxinterval=60,
        dynamic_ncols=True,
        smoothing=0.05,
        **options,
    )


def notice(message: str) -> None:
    tqdm.write(without_credentials(message), file=sys.stderr)
