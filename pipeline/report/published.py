"""What others report on NYU's official test frames, and how a run differs from PTSN's recipe."""

from pipeline.runs.records import Record, flatten

_COLUMNS = ("d1", "d2", "d3", "abs_rel", "log10", "rmse", "rmse_log")

# Table 2 of Chen, Tang and Kan (2019).
_TABLE_2 = {
    "Karsch et al.": (None, None, None, 0.35, 0.131, 1.2, None),
    "Liu et al. (its reference 20)": (None, None, None, 0.335, 0.127, 1.06, None),
    "Li et al.": (0.621, 0.886, 0.968, 0.232, 0.094, 0.821, None),
    "Liu et al. (its reference 27)": (0.650, 0.906, 0.976, 0.213, 0.087, 0.759, None),
    "Eigen et al.": (0.611, 0.887, 0.971, 0.215, None, 0.907, 0.285),
    "Eigen and Fergus": (0.769, 0.950, 0.988, 0.158, None, 0.641, 0.214),
    "Chakrabarti et al.": (0.806, 0.958, 0.987, 0.149, None, 0.620, None),
    "Laina et al.": (0.811, 0.953, 0.988, 0.127, 0.055, 0.573, 0.195),
    "PTSN": (0.818, 0.958, 0.988, 0.123, 0.053, 0.569, 0.189),
}

# By protocol.
ROWS = {
    "paper": {name: dict(zip(_COLUMNS, row, strict=True)) for name, row in _TABLE_2.items()},
    "bts": {
        "BTS": {"d1": 0.885, "abs_rel": 0.110, "rmse": 0.392},
        "AdaBins": {"d1": 0.903, "abs_rel": 0.103, "rmse": 0.364},
        "NeWCRFs": {"d1": 0.923, "abs_rel": 0.095, "rmse": 0.331},
        "Depth Anything, large": {"d1": 0.984, "abs_rel": 0.056, "rmse": 0.206},
    },
}

# Table 2 of the report on patch networks: training and test RMSE in percent, by the settings
# method, network, pretraining, output and whether there is refinement.
_PATCH_TABLE: dict[tuple[object, ...], tuple[float, float]] = {
    ("svr", None, None, None, False): (5.1, 17.0),
    ("patch", "cnn", "none", "pixels", False): (13.3, 23.9),
    ("patch", "dense", "autoencoder", "pixels", False): (8.3, 14.9),
    ("patch", "dense", "rbm", "pixels", False): (8.8, 16.7),
    ("patch", "dense", "rbm", "pixels", True): (7.0, 13.4),
}

_RECIPE = {
    "starts_from": "resnet50",
    "width": 64,
    "streams": [1, 2, 3],
    "augment": True,
    "zoom": 1.0,
    "upconv": "asymmetric",
    "dropout": 0.5,
    "optimiser": "sgd",
    "batch_size": 16,
    "learning_rate": 0.01,
    "slow_rate": 0.1,
    "resnet_rate": 1.0,
    "momentum": 0.9,
    "weight_decay": 1e-4,
    "data_term": "berhu",
    "gradient_weight": 1.0,
    "diagonal_gradients": False,
    "scale_invariant_weight": 0.0,
    "silog_weight": 0.0,
    "data.scenes": 249,
    "data.frames": 47_000,
    "data.samples": 120_000,
    "data.augment.flip": True,
    "data.augment.colour": 0.2,
    "data.pyramid.fill": "none",
    "evaluate.mirror": False,
    "depth.max": 10.0,
    "accumulate": 1,
    "bf16": False,
    "fp16": False,
}


def patch_report(settings: Record) -> tuple[float | None, float | None]:
    kind = map(settings.get, ("method", "network", "pretraining", "output"))
    return _PATCH_TABLE.get((*kind, bool(settings.get("refinement"))), (None, None))


def departures(training: Record, scoring: Record) -> list[tuple[str, object, object]]:
    """Setting, this run's value and the paper's, wherever a PTSN run differs."""
    if training["settings"]["method"] != "ptsn":
        return []
    ours = training["settings"] | flatten(training["data"], "data.") | flatten(scoring["settings"])
    ours |= {half: training.get(half, False) for half in ("bf16", "fp16")}
    differing = [
        (key, ours[key], value) for key, value in _RECIPE.items() if ours.get(key, value) != value
    ]
    return [*differing, ("epochs", ours["epochs"], "not given")]
