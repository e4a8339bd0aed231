"""The CSV tables that stages hand to each other."""

import csv
from pathlib import Path

import pandas as pd

from pipeline.files import atomic

# Read as text whatever they look like: a scene may be called 007 or NA.
TEXT_COLUMNS = ("id", "scene", "folder", "split", "kind", "rgb", "depth", "digest", "look", "cause")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    quoted = {
        column: table[column].astype(str).str.replace(r"^([=+\-@\t\r'])", r"'\1", regex=True)
        for column in TEXT_COLUMNS
        if column in table
    }
    returns = any(text.str.contains("\r").any() for text in quoted.values())  # csv misses these
    with atomic(path) as partial:
        table.assign(**quoted).to_csv(
            partial,
            index=False,
            lineterminator="\n",
            na_rep="nan",
            quoting=csv.QUOTE_ALL if returns else csv.QUOTE_MINIMAL,
        )


def read_table(path: Path) -> pd.DataFrame:
    header = pd.read_csv(path, nrows=0).columns
    text = [column for column in header if column in TEXT_COLUMNS]
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values={column: ["nan"] for column in header if column not in text},
    )
    return table.assign(**{column: table[column].str.removeprefix("'") for column in text})
