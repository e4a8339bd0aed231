"""`ptsn compare`: runs side by side."""

import json
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from pipeline.cli.columns import Column, runs_table, uncertainty_table
from pipeline.errors import PipelineError
from pipeline.evaluation.statistics import Scored, group_seeds
from pipeline.runs.records import flatten
from pipeline.tracking.publishing import SCORING_TAG
from pipeline.tracking.tracker import current_tracker


def compare_runs(
    home: Path,
    wanted: list[str],
    profile: str | None,
    protocol: str,
    all_scorings: bool,
    as_json: bool,
) -> None:
    with current_tracker(home) as tracker:
        runs = {run.info.run_id: run for run in tracker.runs()}
        columns = [column for run in runs.values() for column in _columns(run, all_scorings)]
        columns = _chosen([c for c in columns if profile in (None, c["profile"])], wanted)
        # Figures from different frames or depth ranges do not compare, so each has its table.
        groups = defaultdict(list)
        for column in columns:
            depth = tuple(column["parameters"].get(f"depth.{end}") for end in ("min", "max"))
            groups[column["profile"], column["test_data"], depth].append(column)
        for group in groups.values():
            scored = [c for c in sorted(group, key=lambda c: _place(c, wanted)) if c["scoring"]]
            _add_uncertainty(
                [(c, *tracker.records(runs[c["run"]], c["scoring"])) for c in scored], protocol
            )
    if as_json:
        print(json.dumps(columns, indent=1))
        return
    if not columns:
        raise PipelineError("there is no run to show; `dvc repro` makes them")

    blocks = []
    for (name, data, (near, far)), group in groups.items():
        basis = f"test data {data[:8]}, {near} to {far} m, {protocol} protocol" if data else ""
        blocks += [f"Profile {name}, {basis or 'not scored'}", runs_table(group, protocol)]
        blocks += filter(
            None, (uncertainty_table(group, split) for split in ("validation", "test"))
        )
    print("\n\n".join(blocks))


def _columns(run: Any, all_scorings: bool) -> list[Column]:
    tags = run.data.tags
    shown = SCORING_TAG + ("" if all_scorings else tags.get("ptsn.scored", ""))
    scorings = [
        json.loads(value) | {"id": key.removeprefix(SCORING_TAG)}
        for key, value in tags.items()
        if key.startswith(shown)
    ]
    return [
        {
            "run": run.info.run_id,
            "model": run.info.run_name,
            "profile": tags["profile"],
            "status": run.info.status.lower(),
            "started": f"{datetime.fromtimestamp(run.info.start_time / 1000):%Y-%m-%d %H:%M}",
            "commit": tags.get("mlflow.source.git.commit"),
            "parameters": run.data.params | flatten(scoring.get("settings", {})),
            "scoring": scoring.get("id"),
            "test_data": scoring.get("data", {}).get("fingerprint"),
            "metrics": scoring.get("metrics", {}),
            "uncertainty": {},
        }
        for scoring in sorted(scorings, key=lambda scoring: scoring["time"]) or [{}]
    ]


def _chosen(columns: list[Column], wanted: list[str]) -> list[Column]:
    for name in wanted:
        if all(_place(column, [name]) for column in columns):
            raise PipelineError(f"no run is called {name}, and no run id starts with it")
    return [column for column in columns if not wanted or _place(column, wanted) < len(wanted)]


def _place(column: Column, wanted: list[str]) -> int:
    """Of the first name that means this run; past the last if none does."""
    for place, name in enumerate(wanted):
        if column["model"] == name or (len(name) >= 4 and column["run"].startswith(name)):
            return place
    return len(wanted)


def _add_uncertainty(scored: list[tuple[Column, Any, Any]], protocol: str) -> None:
    """Each column gets its variant's intervals, and its differences from the first variant."""
    for split in ("validation", "test"):
        runs = [
            (column, Scored(name=column["model"], training=training, scoring=scoring))
            for column, training, scoring in scored
            if split in scoring.get("scenes", {})  # which older records lack
        ]
        variants = group_seeds((run for _, run in runs), split)
        for variant in variants:
            first, basis = variant.runs[0], variant.runs[0].basis(split)
            baseline = next(each for each in variants if each.runs[0].basis(split) == basis)
            facts: dict[str, Any] = {
                "variant": f"{variant.label} {_run_of(first, runs)}",
                "seeds": len(variant.runs),
                "intervals": variant.intervals(split, protocol) | variant.intervals(split, "edges"),
            }
            if variant is not baseline:
                facts |= {
                    "baseline": f"{baseline.label} {_run_of(baseline.runs[0], runs)}",
                    "one_seed": variant.rests_on_one_seed or baseline.rests_on_one_seed,
                    "differences": variant.less(baseline, split, protocol)
                    | variant.less(baseline, split, "edges"),
                }
            for column, run in runs:
                if (run.variant, run.basis(split)) == (first.variant, basis):
                    column["uncertainty"][split] = facts


def _run_of(wanted: Scored, runs: list[tuple[Column, Scored]]) -> str:
    return next(column["run"][:8] for column, run in runs if run is wanted)
