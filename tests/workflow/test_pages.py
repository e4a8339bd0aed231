"""The report and MLflow's UI, in a real browser."""

import json
import os
import re
import shutil
import signal
import time
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import sync_playwright

from pipeline.report.page import Dataset, Result, render_page
from pipeline.report.published import patch_report
from pipeline.report.settings import ReportSettings
from pipeline.runs.records import read_record
from pipeline.tables import read_table
from tests.support.fitting import TINY
from tests.support.server import refusing_url


@pytest.fixture
def page():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (browser := next(found, None)):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        closed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=browser, args=closed).new_page()


def test_the_demos_report_stands_alone_and_says_that_it_is_synthetic(page, finished, tmp_path):
    shutil.copy(finished / "data/demo/report/index.html", tmp_path)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto((tmp_path / "index.html").as_uri())

    assert [url for url in asked if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 8
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert "The data is synthetic" in page.inner_text(".notice")
    assert page.locator("#paper tbody th").all_inner_texts() == ["mean", "ptsn"]
    abs_rel = finished.json("data/demo/metrics/ptsn.json")["paper"]["abs_rel"]
    cell = page.locator("#paper tbody tr:nth-child(2) td").all_inner_texts()[3]
    value, low, _, high = cell.split()
    assert value == f"{abs_rel:.3f}"
    assert float(low) < abs_rel < float(high)

    gain = abs_rel - finished.json("data/demo/metrics/mean.json")["paper"]["abs_rel"]
    assert page.inner_text("#test-paper-differences tbody th") == "ptsn\none seed"
    assert page.locator("#test-paper-differences td").nth(3).inner_text().startswith(f"{gain:+.3f}")


def test_table_2_stands_beside_the_official_frames_and_names_stay_text(page, finished):
    data, hostile = finished / "data/demo", "<img src=x onerror=alert(1)>"
    training, scoring = (
        read_record(data / kind / "ptsn/record.json") for kind in ("training", "scores")
    )
    scoring["data"]["official"] = True
    scoring["breakdown"]["rooms"] = {hostile: {"frames": 1, "abs_rel": 0.1}}
    left_out = read_table(data / "project/left_out.csv")
    left_out.loc[0] = hostile
    dataset = Dataset(
        source={"synthetic": False},
        scenes=read_table(data / "split/scenes.csv"),
        frames=finished.json("data/demo/project/summary.json"),
        left_out=left_out,
        preview=b"",
    )
    result = Result(
        name="ptsn", training=training, scoring=scoring, examples=b"", extremes=b"", exhibits={}
    )
    page.set_content(render_page("paper", [result], dataset, ReportSettings(note=hostile)))

    row = page.locator("#paper tr", has=page.get_by_text("PTSN", exact=True)).inner_text()
    assert row.split()[1:8] == ["0.818", "0.958", "0.988", "0.123", "0.053", "0.569", "0.189"]
    assert page.locator("table.text tr", has_text="width").inner_text().split() == [
        "width",
        "1",
        "64",
    ]
    assert page.inner_text(".notice") == hostile
    assert hostile in page.inner_text("#left-out")
    assert hostile in page.inner_text("#rooms")
    assert "AdaBins" in page.inner_text("#bts")
    assert "AdaBins" not in page.inner_text("#paper")


def test_the_ui_shows_the_runs_and_their_files_after_the_project_has_moved(page, project):
    url = refusing_url()
    (run,) = project.runs("ptsn")
    with (project / "ui.log").open("w") as log:  # a pipe that nobody reads would stall it
        ui = project.start("ptsn", "ui", "--port", str(urlsplit(url).port), output=log)
    try:
        for _ in range(600):
            try:
                found = requests.get(
                    f"{url}api/2.0/mlflow/runs/get", {"run_id": run["run"]}, timeout=60
                )
                break
            except requests.ConnectionError:
                assert ui.poll() is None
                time.sleep(0.2)
        info = found.json()["run"]["info"]
        assert info["artifact_uri"].startswith(project.root.as_uri())
        weights = requests.get(
            f"{url}get-artifact",
            {"run_uuid": run["run"], "path": "model/ptsn.safetensors"},
            timeout=60,
        )
        assert weights.content == (project / "data/demo/models/ptsn.safetensors").read_bytes()
        page.goto(re.search(r"Open (\S+)", (project / "ui.log").read_text())[1], timeout=120_000)
        for model in ("mean", "ptsn"):
            page.get_by_role("link", name=model, exact=True).first.wait_for(timeout=120_000)
    finally:
        os.killpg(ui.pid, signal.SIGKILL)
        ui.wait()


def test_the_second_papers_methods_have_their_table_and_pictures(page, project):
    with project.params() as params:
        for method, more in (("svr", {}), ("patch", {"pretraining": "rbm", "refinement": 0.5})):
            entry = {"method": method, "starts_from": "nothing"} | TINY[method] | more
            params["profile"]["models"][method] = entry
    assert project.repro() == {
        "train@svr",
        "train@patch",
        "evaluate@svr",
        "evaluate@patch",
        "report",
    }
    page.goto((project / "data/demo/report/index.html").as_uri())

    name, fitted, test, *_ = page.locator("#percent tbody tr").nth(2).inner_text().split()
    training = project.json("data/demo/training/svr/record.json")["fit"]["rmse"]
    percent = project.json("data/demo/metrics/svr.json")["paper"]["rmse_percent"]
    assert (name, fitted, test) == ("svr", f"{10 * training:.1f}", f"{percent:.1f}")
    shown = page.eval_on_selector_all(
        ".exhibits img", "all => all.map(i => i.naturalWidth && i.alt)"
    )
    assert [title.split()[0] for title in shown] == [
        "PCA:",
        "The",
        *["First-layer"] * 2,
        *["Joint"] * 2,
    ]
    settings = project.json("data/demo/training/patch/record.json")["settings"]
    assert patch_report(settings) == (7.0, 13.4)

    project.edit_code("pipeline/models/patch/branch.py")
    assert set(json.loads(project.run("dvc", "status", "--json"))) == {
        "train@patch",
        "evaluate@patch",
    }
