"""The tables of `ptsn compare`, as text."""

from typing import Any

from pipeline.evaluation.edges import EDGE_METRICS
from pipeline.evaluation.statistics import Interval

Column = dict[str, Any]  # one scoring of a run, as `--json` prints it

_HEADLINE = ("d1", "abs_rel", "rmse")


def runs_table(columns: list[Column], protocol: str) -> str:
    rows = {
        "": [column["model"] for column in columns],
        "run": [column["run"][:8] for column in columns],
        "started": [column["started"] for column in columns],
        "commit": [(column["commit"] or "-")[:8] for column in columns],
    }
    if any(column["status"] != "finished" for column in columns):
        rows["status"] = [column["status"] for column in columns]
    if all(column["parameters"].get("evaluate.mirror") for column in columns):
        rows["scored"] = ["mirror-averaged"] * len(columns)  # else it is among what differs

    # A setting that only some methods have differs only if it does among those.
    differing = {}
    for key in sorted({key for column in columns for key in column["parameters"]}):
        values = [column["parameters"].get(key) for column in columns]
        if len({str(value) for value in values if value is not None}) > 1:
            differing[key] = ["-" if value is None else str(value) for value in values]

    scores = {}
    for split, measure in (("validation", protocol), ("test", protocol), ("test", "edges")):
        metrics = [column["metrics"].get(split, {}).get(measure, {}) for column in columns]
        for name in max(metrics, key=len):
            if split == "test" or name in _HEADLINE:
                cells = [f"{each[name]:.3f}" if each else "-" for each in metrics]
                scores[f"{split} {_title(name)}"] = cells
    return _aligned(rows, differing, scores)


def uncertainty_table(columns: list[Column], split: str) -> str:
    """A column for each variant. Empty if no run has the figures that intervals need."""
    known = (column["uncertainty"].get(split) for column in columns)
    variants = list({facts["variant"]: facts for facts in known if facts}.values())
    if not variants:
        return ""
    names = _HEADLINE if split == "validation" else variants[0]["intervals"]
    scores = {f"{split}, 95% intervals": [facts["variant"] for facts in variants]}
    scores |= {
        _title(name): [_cell(facts["intervals"][name]) for facts in variants] for name in names
    }
    if not any("baseline" in facts for facts in variants):
        return _aligned(scores)

    differences = {"minus (* excludes 0)": [facts.get("baseline", "") for facts in variants]}
    for name in names:
        differences[_title(name)] = [
            _cell(facts["differences"][name], signed=True) if "baseline" in facts else ""
            for facts in variants
        ]
    if any(facts.get("one_seed") for facts in variants):
        differences["rests on"] = ["one seed" * facts.get("one_seed", 0) for facts in variants]
    return _aligned(scores, differences)


def _title(metric: str) -> str:
    return f"edge {metric}" if metric in EDGE_METRICS else metric


def _cell(interval: Interval, signed: bool = False) -> str:
    form, (value, low, high) = "+.3f" if signed else ".3f", interval
    star = "* " if signed and interval.excludes_zero else ""
    return f"{star}{value:{form}}" + ("" if low is None else f" [{low:{form}}, {high:{form}}]")


def _aligned(*blocks: dict[str, list[str]]) -> str:
    """Rows by title, in blocks that share their columns."""
    lines = [[title, *cells] for block in blocks for title, cells in block.items()]
    first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
    return "\n\n".join(
        "\n".join(
            "  ".join([title.ljust(first), *map(str.rjust, cells, widths, strict=True)]).rstrip()
            for title, cells in block.items()
        )
        for block in blocks
        if block
    )
