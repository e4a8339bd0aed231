"""`ptsn ui`: MLflow's web pages over this project's runs."""

import os
import sys
from pathlib import Path

from pipeline.sources.web import is_url, public
from pipeline.tracking.tracker import current_tracker, tracking_uri


def serve(home: Path, port: int) -> None:
    uri = tracking_uri(home)
    with current_tracker(home) as tracker:
        latest = "".join(f"/{run.info.experiment_id}/runs" for run in tracker.runs()[-1:])
    # Straight to the table of runs: MLflow's front page is about language models.
    server = public(uri).rstrip("/") if is_url(uri) else f"http://127.0.0.1:{port}"
    print(f"Open {server}/#/experiments{latest}?workflowType=machine_learning", flush=True)
    if is_url(uri):
        return
    # One worker and no job runner: a quarter of the start-up time, a sixth of the memory.
    command = [sys.executable, "-m", "mlflow", "ui", "--port", str(port), "--workers", "1"]
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.chdir(home)
    os.execve(sys.executable, command, os.environ | settings)
