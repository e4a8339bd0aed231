"""`ptsn predict`."""

from collections import Counter
from pathlib import Path

from pipeline.cli.runs import model_file
from pipeline.errors import PipelineError
from pipeline.inference.batch import Job, predict_all
from pipeline.inference.estimator import DepthEstimator, View, require_focal
from pipeline.inference.formats import FORMATS, Format
from pipeline.inference.ledger import Ledger
from pipeline.inference.naming import output_names
from pipeline.inference.photos import find_photos
from pipeline.progress import notice, progress_bar


def predict_photos(
    places: list[Path], model: str, out: Path, formats: list[str], focal: float | None, device: str
) -> None:
    require_focal(focal)
    wanted = {name.strip().lstrip(".").lower() for name in ",".join(["png", *formats]).split(",")}
    if unknown := sorted(wanted - set(FORMATS)):
        raise PipelineError(f"--format must be one of {', '.join(FORMATS)}, not {unknown[0]!r}")
    kinds = [kind for name, kind in FORMATS.items() if name in wanted]
    jobs, ledger = _plan(find_photos(places), kinds, out)
    with model_file(model) as path:
        estimator = DepthEstimator(path, device)

    outcomes, origins = predict_all(estimator, jobs, ledger, focal), Counter[str]()
    for job in progress_bar("predict", len(jobs), "photo", iterable=jobs):
        if isinstance(outcome := next(outcomes), View):
            origins[outcome.focal_from] += 1
        else:
            notice(f"failed: {job.photo}: {outcome}")

    for origin, count in origins.items():
        print(f"{count} photo(s) written to {out}, with the focal length {origin}")
    if not estimator.card.camera:
        notice(
            "The model's training camera is unknown, so its metres hold only for photos with that "
            "camera's field of view. To fix that, train with fx, fy, cx and cy in the manifest."
        )
    if failed := len(jobs) - origins.total():
        raise PipelineError(f"{failed} of {len(jobs)} photo(s) failed")


def _plan(photos: list[Path], kinds: list[Format], out: Path) -> tuple[list[Job], Ledger]:
    ledger, inputs = Ledger(out), {photo.resolve() for photo in photos}
    jobs = [
        Job(photo, {name + kind.ending: kind for kind in kinds})
        for photo, name in zip(photos, output_names(photos), strict=True)
    ]
    for job in jobs:
        for name in job.files:
            if (out / name).resolve() in inputs:
                raise PipelineError(f"{out / name} is one of the photos; choose another --out")
            ledger.require_free(name, job.photo)
    return jobs, ledger
