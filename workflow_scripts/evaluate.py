"""Score one model on the validation and test frames, under both protocols."""

from dataclasses import asdict, replace

import torch

from pipeline.dataset.frame import DepthRange
from pipeline.dataset.store import Store
from pipeline.evaluation.cost import cost_of
from pipeline.evaluation.exhibits import draw_exhibits
from pipeline.evaluation.official import is_official_test_set
from pipeline.evaluation.panels import draw_panels
from pipeline.evaluation.scoring import score_store
from pipeline.evaluation.settings import EvaluateSettings
from pipeline.files import sha256_of, write_json
from pipeline.models.device import choose_device, move_to
from pipeline.models.saving import load_model
from pipeline.progress import notice
from pipeline.runs.records import EXAMPLES, EXHIBITS, EXTREMES, write_scoring
from pipeline.tables import write_table
from workflow_scripts.stage import Stage, run
from workflow_scripts.tracked import tracked


def main(stage: Stage) -> None:
    settings = stage.settings("evaluate", EvaluateSettings)
    depth = stage.settings("depth", DepthRange)
    weights = stage.data / f"models/{stage.model}.safetensors"
    out = stage.data / "scores" / stage.model
    with tracked(stage):
        device, (model, card) = choose_device(stage.machine.device), load_model(weights)
        model = move_to(model, device)
        settings = replace(settings, mirror=settings.mirror or model.settings.mirror)
        stores = {split: Store(stage.stores / split) for split in ("validation", "test")}
        scores = {
            split: score_store(model, card, store, settings, depth, device)
            for split, store in stores.items()
            if len(store)
        }
        test, metrics = scores["test"], {split: each.metrics for split, each in scores.items()}
        draw_panels(out / EXAMPLES, test.examples)
        draw_panels(out / EXTREMES, test.extremes)
        draw_exhibits(out / EXHIBITS, model, torch.from_numpy(stores["test"][0]["rgb"]).to(device))
        write_table(out / "frames.csv", test.frames)
        cost = cost_of(model, device, settings.mirror)
        stage.inputs.confirm()  # a record is for good, so it must not be a stale one
        write_scoring(
            out,
            weights=sha256_of(weights),
            settings={"evaluate": asdict(settings), "depth": asdict(depth)},
            data={
                "fingerprint": stores["test"].fingerprint,
                "validation": stores["validation"].fingerprint,
                "official": is_official_test_set(stores["test"].table.scene),
            },
            truth=test.truth,
            metrics=metrics,
            scenes={split: each.scenes for split, each in scores.items()},
            breakdown=test.breakdown,
            cost=cost,
        )
        others = {split: each for split, each in metrics.items() if split != "test"}
        write_json(
            stage.data / f"metrics/{stage.model}.json",
            test.metrics | others | {"truth": test.truth, "mirror": settings.mirror},
        )
    abs_rel, d1 = test.metrics["paper"]["abs_rel"], test.metrics["paper"]["d1"]
    name = f"{stage.model}, mirror-averaged" if settings.mirror else stage.model
    notice(f"{name}, test frames, paper protocol: AbsRel {abs_rel:.3f}, δ1 {d1:.3f}")


if __name__ == "__main__":
    run(main)
