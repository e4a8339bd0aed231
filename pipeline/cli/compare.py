"""`ptsn compare`: runs side by side."""

import json
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from pipeline.errors import PipelineError
from pipeline.runs.journal import Journal
from pipeline.runs.records import flatten
from pipeline.tracking import SCORING_TAG, open_tracker

Column = dict[str, Any]


def compare_runs(
    home: Path,
    wanted: list[str],
    profile: str | None,
    protocol: str,
    all_scorings: bool,
    as_json: bool,
) -> None:
    journal = Journal(home, home)
    with open_tracker(journal) as tracker:
        tracker.publish(journal.collect())
        columns = [column for run in tracker.runs() for column in _columns(run, all_scorings)]
    columns = [column for column in columns if profile in (None, column["profile"])]
    for name in wanted:
        if not any(_is_called(column, name) for column in columns):
            raise PipelineError(f"no run is called {name}, and no run id starts with it")
    columns = [c for c in columns if not wanted or any(_is_called(c, name) for name in wanted)]
    if as_json:
        print(json.dumps(columns, indent=1))
        return
    if not columns:
        raise PipelineError("there is no run to show; `dvc repro` makes them")

    # Figures from different test frames do not compare, so each set has its own table.
    groups = defaultdict(list)
    for column in columns:
        groups[column["profile"], column["test_data"]].append(column)
    tables = []
    for (name, data), group in groups.items():
        scored = f"test data {data[:8]}, {protocol} protocol" if data else "not scored"
        tables.append(f"Profile {name}, {scored}\n\n{_table(group, protocol)}")
    print("\n\n".join(tables))


def _columns(run: Any, all_scorings: bool) -> list[Column]:
    tags = run.data.tags
    shown = SCORING_TAG + ("" if all_scorings else tags.get("ptsn.scored", ""))
    scorings = [json.loads(value) for key, value in tags.items() if key.startswith(shown)]
    return [
        {
            "run": run.info.run_id,
            "model": run.info.run_name,
            "profile": tags["profile"],
            "status": run.info.status.lower(),
            "started": f"{datetime.fromtimestamp(run.info.start_time / 1000):%Y-%m-%d %H:%M}",
            "commit": tags.get("mlflow.source.git.commit"),
            "parameters": run.data.params | flatten(scoring.get("settings", {})),
            "test_data": scoring.get("data", {}).get("fingerprint"),
            "metrics": scoring.get("metrics", {}),
        }
        for scoring in sorted(scorings, key=lambda scoring: scoring["time"]) or [{}]
    ]


def _is_called(column: Column, name: str) -> bool:
    return column["model"] == name or (len(name) >= 4 and column["run"].startswith(name))


def _table(columns: list[Column], protocol: str) -> str:
    rows = {
        "": [column["model"] for column in columns],
        "run": [column["run"][:8] for column in columns],
        "started": [column["started"] for column in columns],
        "commit": [(column["commit"] or "-")[:8] for column in columns],
    }
    if any(column["status"] != "finished" for column in columns):
        rows["status"] = [column["status"] for column in columns]

    # A setting that only some methods have differs only if it does among those.
    differing = {}
    for key in sorted({key for column in columns for key in column["parameters"]}):
        values = [column["parameters"].get(key) for column in columns]
        if len({str(value) for value in values if value is not None}) > 1:
            differing[key] = ["-" if value is None else str(value) for value in values]

    scores = {}
    for split in ("validation", "test"):
        metrics = [column["metrics"].get(split, {}).get(protocol, {}) for column in columns]
        for name in max(metrics, key=len):
            if split == "test" or name in ("d1", "abs_rel", "rmse"):
                scores[f"{split} {name}"] = [f"{m[name]:.3f}" if m else "-" for m in metrics]

    blocks = [
        [[key, *cells] for key, cells in block.items()] for block in (rows, differing, scores)
    ]
    lines = [line for block in blocks for line in block]
    first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
    return "\n\n".join(
        "\n".join(
            "  ".join([key.ljust(first), *map(str.rjust, cells, widths)]) for key, *cells in block
        )
        for block in blocks
        if block
    )
