"""Compare the profile's models on one page, and see that each has its MLflow run."""

from pathlib import Path

from pipeline.files import atomic, read_json
from pipeline.report.page import Dataset, Result, render_page
from pipeline.report.settings import ReportSettings
from pipeline.runs.records import EXAMPLES, EXHIBITS, EXTREMES, NAME, TITLES, read_record
from pipeline.tables import read_table
from workflow_scripts.stage import Stage, run
from workflow_scripts.tracked import publishing


def main(stage: Stage) -> None:
    with publishing(to_mlflow=True):
        results = [
            Result(
                name=name,
                training=read_record(stage.data / "training" / name / NAME),
                scoring=read_record(stage.data / "scores" / name / NAME),
                examples=(stage.data / "scores" / name / EXAMPLES).read_bytes(),
                extremes=(stage.data / "scores" / name / EXTREMES).read_bytes(),
                exhibits=read_exhibits(stage.data / "scores" / name / EXHIBITS),
            )
            for name in stage.values("models")
        ]
        dataset = Dataset(
            source=read_json(stage.data / "fetch/summary.json"),
            scenes=read_table(stage.data / "split/scenes.csv"),
            frames=read_json(stage.data / "project/summary.json"),
            left_out=read_table(stage.data / "project/left_out.csv"),
            preview=(stage.data / "augment/preview.jpg").read_bytes(),
        )
        page = render_page(
            stage.profile, results, dataset, stage.settings("report", ReportSettings)
        )
        with atomic(stage.data / "report/index.html") as partial:
            partial.write_text(page, encoding="utf-8")


def read_exhibits(folder: Path) -> dict[str, bytes]:
    titles = read_json(folder / TITLES)
    return {title: (folder / name).read_bytes() for name, title in titles.items()}


if __name__ == "__main__":
    run(main)
