"""The report: one HTML page that needs no other file and no network."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline.evaluation.measures import MEASURES, SHARES
from pipeline.evaluation.statistics import Scored, group_seeds
from pipeline.report import figures, published
from pipeline.report.settings import ReportSettings
from pipeline.runs.records import curve, seconds_of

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
    "precision": "Precision ↑",
    "recall": "Recall ↑",
    "f1": "F1 ↑",
}


@dataclass(frozen=True, kw_only=True)
class Result(Scored):
    examples: bytes
    extremes: bytes
    exhibits: dict[str, bytes]  # by title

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
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"embedded": _embedded, "duration": _duration, "counted": _counted}
    official = results[0].scoring["data"]["official"]
    variants = group_seeds(results)
    firsts = [variant.runs[0] for variant in variants]
    named = next((result for result in results if result.name == settings.baseline), results[0])
    return templates.get_template("page.html").render(
        profile=profile,
        note=settings.note,
        results=results,
        dataset=dataset,
        scenes=dataset.scenes.split.value_counts().to_dict(),
        labels=_LABELS,
        truth=results[0].scoring["truth"],
        official=official,
        published=published.ROWS,
        reported=published.patch_report,
        measures=MEASURES,
        shares=SHARES,
        variants=variants,
        firsts=firsts,
        baseline=next(each for each in variants if each.runs[0].variant == named.variant),
        error_maps=figures.error_maps({r.label: r.scoring["breakdown"]["image"] for r in firsts}),
        departures={
            r.name: published.departures(r.training, r.scoring) for r in firsts if official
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
