"""The report: one HTML page that needs no other file and no network."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline.report import figures, published
from pipeline.report.settings import ReportSettings
from pipeline.runs.records import Record, curve, seconds_of

_LABELS = {
    "d1": "δ1 ↑",
    "d2": "δ2 ↑",
    "d3": "δ3 ↑",
    "abs_rel": "AbsRel ↓",
    "log10": "log10 ↓",
    "rmse": "RMSE (m) ↓",
    "rmse_log": "RMSE log ↓",
    "sq_rel": "SqRel ↓",
    "silog": "SILog ↓",
}


@dataclass(frozen=True, kw_only=True)
class Result:
    name: str
    training: Record
    scoring: Record
    examples: bytes

    @property
    def label(self) -> str:
        return self.name + (
            ", mirror-averaged" if self.scoring["settings"]["evaluate"]["mirror"] else ""
        )

    @property
    def seconds(self) -> float:
        return seconds_of(self.training)

    @property
    def images_per_second(self) -> float | None:
        speeds = pd.DataFrame(curve(self.training, "train")).get("images_per_second")
        return None if speeds is None else float(speeds.median())


@dataclass(frozen=True, kw_only=True)
class Dataset:
    source: dict[str, Any]
    scenes: pd.DataFrame
    frames: dict[str, Any]
    left_out: pd.DataFrame
    preview: bytes


def render_page(
    profile: str, results: list[Result], dataset: Dataset, settings: ReportSettings
) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"embedded": _embedded, "duration": _duration, "counted": _counted}
    official = results[0].scoring["data"]["official"]
    table_2 = {
        name: dict(zip(published.COLUMNS, row, strict=True))
        for name, row in published.TABLE_2.items()
    }
    return templates.get_template("page.html").render(
        profile=profile,
        note=settings.note,
        results=results,
        dataset=dataset,
        scenes=dataset.scenes.split.value_counts().to_dict(),
        labels=_LABELS,
        truth=results[0].scoring["truth"],
        published=table_2 if official else {},
        departures={
            r.name: published.departures(r.training, r.scoring) for r in results if official
        },
        curves=figures.training_curves({result.name: result.training for result in results}),
        data_charts=figures.data_charts(dataset.frames),
    )


def _embedded(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
