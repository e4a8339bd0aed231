# The one definition of the graph; the Snakefile reads it. docs/pipeline.md explains it.
#
# A stage lists every module that it imports, so an edit reruns just the stages that it can
# affect; tests/workflow/test_graph.py says when a list is out of date. Bulk outputs are not
# cached, so `dvc push` sends only models, tables and records.

stages:
  fetch:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.fetch ${item}
      params:
        - profile.source
      deps:
        - workflow_scripts/fetch.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - pipeline/disk.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/pictures.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/frame.py
        - pipeline/dataset/looks.py
        - pipeline/dataset/sample.py
        - pipeline/dataset/shuffle.py
        - pipeline/kinect/calibration.py
        - pipeline/kinect/projection.py
        - pipeline/kinect/recording.py
        - pipeline/sources/archives.py
        - pipeline/sources/budget.py
        - pipeline/sources/catalogue.py
        - pipeline/sources/downloads.py
        - pipeline/sources/images.py
        - pipeline/sources/inspection.py
        - pipeline/sources/labelled.py
        - pipeline/sources/layouts.py
        - pipeline/sources/linked.py
        - pipeline/sources/manifest.py
        - pipeline/sources/nyu.py
        - pipeline/sources/raw.py
        - pipeline/sources/rooms
        - pipeline/sources/settings.py
        - pipeline/sources/video.py
        - pipeline/sources/web.py
      outs:
        # First, so that once one has changed DVC skips the links, some of which may be broken.
        - data/${item}/fetch/manifest: {cache: false}
        - data/${item}/fetch/folder: {cache: false, persist: true} # a link to the user's own
        - data/${item}/fetch/links-safe-to-delete: {cache: false}
        - data/downloads/files/.used-by-${item}: {cache: false}
        - data/${item}/fetch/catalogue.csv: {cache: false}
        - data/${item}/fetch/members.parquet: {cache: false}
        - data/stores/${item}/rendered: {cache: false}
        - data/${item}/fetch/summary.json

  split:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.split ${item}
      params:
        - profile.split
      deps:
        - data/${item}/fetch/catalogue.csv
        - workflow_scripts/split.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/looks.py
        - pipeline/dataset/shuffle.py
        - pipeline/dataset/split.py
      outs:
        - data/${item}/split/scenes.csv
        - data/${item}/split/held_out.csv

  holdout:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.holdout ${item}
      deps:
        - data/${item}/split/held_out.csv
        - workflow_scripts/holdout.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/pictures.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/building.py
        - pipeline/dataset/frame.py
        - pipeline/dataset/looks.py
        - pipeline/dataset/store.py
        - pipeline/kinect/calibration.py
        - pipeline/kinect/projection.py
        - pipeline/kinect/recording.py
        - pipeline/sources/catalogue.py
        - pipeline/sources/images.py
        - pipeline/sources/labelled.py
        - pipeline/sources/reading.py
      outs:
        - data/stores/${item}/validation: {cache: false}
        - data/stores/${item}/test: {cache: false}

  sample:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.sample ${item}
      params:
        - profile.sample
      deps:
        - data/${item}/fetch/catalogue.csv
        - data/${item}/split/scenes.csv
        - workflow_scripts/sample.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/sample.py
        - pipeline/dataset/shuffle.py
      outs:
        - data/${item}/sample/frames.csv

  download:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.download ${item}
      deps:
        - data/${item}/sample/frames.csv
        - data/${item}/fetch/members.parquet
        - workflow_scripts/download.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - pipeline/disk.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/kinect/calibration.py
        - pipeline/kinect/recording.py
        - pipeline/sources/archives.py
        - pipeline/sources/budget.py
        - pipeline/sources/catalogue.py
        - pipeline/sources/pool.py
        - pipeline/sources/web.py
      outs:
        - data/${item}/download/frames.csv: {cache: false}
        - data/downloads/frames/.used-by-${item}: {cache: false}

  project:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.project ${item}
      deps:
        - data/${item}/download/frames.csv
        - workflow_scripts/project.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/pictures.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/building.py
        - pipeline/dataset/frame.py
        - pipeline/dataset/looks.py
        - pipeline/dataset/store.py
        - pipeline/dataset/summary.py
        - pipeline/kinect/calibration.py
        - pipeline/kinect/projection.py
        - pipeline/kinect/recording.py
        - pipeline/sources/catalogue.py
        - pipeline/sources/images.py
        - pipeline/sources/labelled.py
        - pipeline/sources/reading.py
      outs:
        - data/stores/${item}/frames: {cache: false}
        - data/${item}/project/summary.json
        - data/${item}/project/left_out.csv

  augment:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.augment ${item}
      params:
        - profile.augment
      deps:
        - data/stores/${item}/frames
        - workflow_scripts/augment.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/augment.py
        - pipeline/dataset/frame.py
        - pipeline/dataset/preview.py
        - pipeline/dataset/store.py
        - pipeline/dataset/transforms.py
      outs:
        - data/${item}/augment/samples.csv
        - data/${item}/augment/preview.jpg

  pyramid:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.pyramid ${item}
      params:
        - profile.pyramid
        - profile.depth
      deps:
        - data/stores/${item}/frames
        - workflow_scripts/pyramid.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/building.py
        - pipeline/dataset/frame.py
        - pipeline/dataset/looks.py
        - pipeline/dataset/pyramid.py
        - pipeline/dataset/store.py
        - pipeline/kinect/calibration.py
        - pipeline/kinect/filling.py
      outs:
        - data/stores/${item}/pyramid: {cache: false}

  weights:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.weights ${item}
      params:
        - profile.weights
      deps:
        - workflow_scripts/weights.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/process.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/batches.py
        - pipeline/dataset/frame.py
        - pipeline/dataset/store.py
        - pipeline/dataset/transforms.py
        - pipeline/models/method.py
        - pipeline/models/registry.py
        - pipeline/sources/pretrained.py
      outs:
        - data/${item}/weights: {cache: false}

  train:
    foreach: ${profile.models}
    do:
      # exec: sh would stay between, and hide from a training that DVC has been killed.
      cmd: exec python -m workflow_scripts.train ${profile.name} ${key}
      params:
        - profile.models.${key}
        - profile.depth
        - profile.split
        - profile.sample
        - profile.augment
        - profile.pyramid
      deps:
        - data/stores/${profile.name}/frames
        - data/stores/${profile.name}/pyramid
        - data/stores/${profile.name}/validation
        - data/${profile.name}/augment/samples.csv
        - data/${profile.name}/weights/${item.starts_from}.safetensors
        - workflow_scripts/train.py
        - workflow_scripts/inputs.py
        - workflow_scripts/launch.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - workflow_scripts/tracked.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/batches.py
        - pipeline/dataset/frame.py
        - pipeline/dataset/looks.py
        - pipeline/dataset/reduced.py
        - pipeline/dataset/store.py
        - pipeline/dataset/transforms.py
        - pipeline/evaluation/metrics.py
        - pipeline/evaluation/predicting.py
        - pipeline/models/${item.method}
        - pipeline/models/card.py
        - pipeline/models/device.py
        - pipeline/models/method.py
        - pipeline/models/registry.py
        - pipeline/models/saving.py
        - pipeline/runs/records.py
        - pipeline/training
      outs:
        - data/${profile.name}/models/${key}.safetensors
        - data/${profile.name}/training/${key}/record.json
      plots:
        - data/${profile.name}/training/${key}/train.csv: {x: samples, y: loss}
        - data/${profile.name}/training/${key}/validation.csv: {x: samples, y: abs_rel}

  evaluate:
    foreach: ${profile.models}
    do:
      cmd: python -m workflow_scripts.evaluate ${profile.name} ${key}
      params:
        - profile.evaluate
        - profile.depth
      deps:
        - data/${profile.name}/models/${key}.safetensors
        - data/stores/${profile.name}/validation
        - data/stores/${profile.name}/test
        - workflow_scripts/evaluate.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - workflow_scripts/tracked.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/process.py
        - pipeline/progress.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/batches.py
        - pipeline/dataset/frame.py
        - pipeline/dataset/looks.py
        - pipeline/dataset/reduced.py
        - pipeline/dataset/store.py
        - pipeline/dataset/transforms.py
        - pipeline/evaluation/breakdown.py
        - pipeline/evaluation/cost.py
        - pipeline/evaluation/edges.py
        - pipeline/evaluation/exhibits.py
        - pipeline/evaluation/metrics.py
        - pipeline/evaluation/official.py
        - pipeline/evaluation/panels.py
        - pipeline/evaluation/predicting.py
        - pipeline/evaluation/protocols.py
        - pipeline/evaluation/scoring.py
        - pipeline/evaluation/settings.py
        - pipeline/models/${item.method}
        - pipeline/models/card.py
        - pipeline/models/device.py
        - pipeline/models/method.py
        - pipeline/models/registry.py
        - pipeline/models/saving.py
        - pipeline/runs/records.py
        - pipeline/training/loop.py
        - pipeline/training/losses.py
        - pipeline/training/network.py
        - pipeline/training/optimiser.py
        - pipeline/training/replay.py
        - pipeline/training/schedule.py
        - pipeline/training/settings.py
        - pipeline/training/step.py
        - pipeline/training/stopping.py
        - pipeline/training/team.py
        - pipeline/training/winograd.py
        - pipeline/training/zoom.py
      outs:
        - data/${profile.name}/scores/${key}/record.json
        - data/${profile.name}/scores/${key}/frames.csv
        - data/${profile.name}/scores/${key}/exhibits
      metrics:
        - data/${profile.name}/metrics/${key}.json
      plots:
        - data/${profile.name}/scores/${key}/examples.jpg
        - data/${profile.name}/scores/${key}/extremes.jpg

  report:
    foreach: ['${profile.name}']
    do:
      cmd: python -m workflow_scripts.report ${item}
      params:
        - profile.models
        - profile.report
      deps:
        - data/${item}/training
        - data/${item}/scores
        - data/${item}/fetch/summary.json
        - data/${item}/split/scenes.csv
        - data/${item}/project/summary.json
        - data/${item}/project/left_out.csv
        - data/${item}/augment/preview.jpg
        - workflow_scripts/report.py
        - workflow_scripts/inputs.py
        - workflow_scripts/params.py
        - workflow_scripts/stage.py
        - workflow_scripts/tracked.py
        - pipeline/errors.py
        - pipeline/files.py
        - pipeline/parallel.py
        - pipeline/process.py
        - pipeline/settings.py
        - pipeline/tables.py
        - pipeline/dataset/frame.py
        - pipeline/evaluation/edges.py
        - pipeline/evaluation/measures.py
        - pipeline/evaluation/metrics.py
        - pipeline/evaluation/protocols.py
        - pipeline/evaluation/statistics.py
        - pipeline/report
        - pipeline/runs/records.py
      outs:
        - data/${item}/report/index.html: {cache: false} # never restored, so MLflow is brought up to date each time
