"""A manifest: a CSV file of aligned image pairs, as people and spreadsheets save it."""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.errors import PipelineError

REQUIRED = ("rgb", "depth", "scene")
CAMERA = ("fx", "fy", "cx", "cy")
NUMBERS = ("depth_scale", *CAMERA)
MAX_BYTES = 256 << 20

_SPLITS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val"),
    "test": ("test", "testing"),
}
_HEADER_WITHIN_LINES = 50


def read_manifest(path: Path) -> pd.DataFrame:
    """One row a frame. `rgb` and `depth` are absolute; `id` is the rgb path as written.

    `place` is where to find the row, for messages. No image is opened.
    """
    if not path.is_file():
        raise PipelineError(f"the manifest {path} does not exist")
    if path.stat().st_size > MAX_BYTES:
        raise PipelineError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit for a manifest")
    folder = path.resolve().parent
    frames: list[dict[str, Any]] = []
    lines: dict[Path, int] = {}
    try:
        for line, cells in _records(path.read_text(encoding="utf-8-sig")):
            try:
                frame = _frame(cells, folder)
                if lines.setdefault(frame["rgb"], line) != line:
                    raise ValueError(f"{frame['id']} is also on line {lines[frame['rgb']]}")
                if frames and bool(frame["split"]) != bool(frames[0]["split"]):
                    raise ValueError("some rows have a split and some have none")
            except ValueError as fault:
                raise ValueError(f"line {line}: {fault}") from None
            frames.append(frame | {"place": f"line {line}"})
    except UnicodeDecodeError:
        raise PipelineError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    except (ValueError, csv.Error) as fault:
        raise PipelineError(f"{path}: {fault}") from None
    if not frames:
        raise PipelineError(f"{path} lists no frames")
    table = pd.DataFrame(frames)
    # Kitchen and kitchen are one room, and must not land in two splits.
    return table.assign(scene=table.groupby(table.scene.str.casefold()).scene.transform("min"))


def _records(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows below the header that are not blank, each with its line number."""
    lines = io.StringIO(text).readlines()
    start, delimiter, header = _find_header(lines[:_HEADER_WITHIN_LINES])
    for name in header:
        if name in (*REQUIRED, "split", *NUMBERS) and header.count(name) > 1:
            raise ValueError(f"there are two {name} columns")
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        line, cells = start + 1 + reader.line_num, [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise ValueError(f"line {line}: it has more cells than the header")
        if any(cells) and _column_names(cells) != header:
            yield line, dict(zip(header, cells, strict=False))


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if set(REQUIRED) <= set(header := _column_names(cells)):
                return number, delimiter, header
    first = lines[0].strip()[:80] if lines else ""
    raise ValueError(f"no header names the columns rgb, depth and scene; it starts with {first!r}")


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().casefold()) for cell in cells]


def _frame(cells: dict[str, str], folder: Path) -> dict[str, Any]:
    for name in REQUIRED:
        if not cells.get(name):
            raise ValueError(f"the {name} cell is empty")
    frame: dict[str, Any] = {
        "id": os.path.normpath(cells["rgb"].replace("\\", "/")),
        "scene": unicodedata.normalize("NFC", " ".join(cells["scene"].split())),
        "split": _split(cells.get("split", "")),
    }
    for name in ("rgb", "depth"):
        frame[name] = folder / os.path.expanduser(cells[name].replace("\\", "/"))
    return frame | {name: _number(name, cells.get(name, "")) for name in NUMBERS}


def _split(text: str) -> str:
    for split, spellings in {**_SPLITS, "": ("",)}.items():
        if text.casefold() in spellings:
            return split
    raise ValueError(f"split must be train, validation or test, not {text!r}")


def _number(name: str, text: str) -> float:
    if not text:
        return math.nan
    # 1,000 is a thousand or one. So is 1.000, as a scale; no camera has a focal length of 1.
    if re.fullmatch(r"[1-9]\d?,\d{3}", text) or (
        name == "depth_scale" and re.fullmatch(r"[1-9]\d?\.\d{3}", text)
    ):
        raise ValueError(f"{name} {text!r} is ambiguous; write it with no thousands separator")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or (value <= 0 and name not in ("cx", "cy")):
        raise ValueError(f"{name} must be a positive number, not {text!r}")
    return value
