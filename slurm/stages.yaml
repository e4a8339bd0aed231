# What each stage asks of Slurm on each machine, sized for the `paper` profile. `runtime` is in
# minutes. Any other resource of Snakemake's Slurm executor can stand here too.
stages:
  # These four run on the submitting host.
  fetch: {cores: 4}
  download: {cores: 1}
  weights: {cores: 1}
  report: {cores: 1}

  split: {cores: 1, mem_mb: 4000, runtime: 60}
  sample: {cores: 1, mem_mb: 4000, runtime: 60}
  holdout: {cores: 4, mem_mb: 4000, runtime: 60}
  project: {cores: 16, mem_mb: 8000, runtime: 120}
  pyramid: {cores: 16, mem_mb: 8000, runtime: 120}
  augment: {cores: 1, mem_mb: 4000, runtime: 60}
  # A network trains on machine.processes GPUs, and is scored on one.
  train: {cores: 8, mem_mb: 96000, runtime: 1440} # the stores then stay in memory
  evaluate: {cores: 4, mem_mb: 8000, runtime: 60}
  no_network: {cores: 4, mem_mb: 8000, runtime: 60} # either stage, for the other methods

# Added to the jobs that ask for GPUs, as in {slurm_partition: gpu}.
with_gpus: {}
