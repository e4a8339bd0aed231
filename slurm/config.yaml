# snakemake --profile slurm. docs/scaling.md explains it.
executor: slurm
configfile: slurm/stages.yaml
jobs: 32
local-cores: 4
keep-going: true # one model's failure does not hold up the others
latency-wait: 60 # seconds for a shared disk to show a job's files
slurm-init-seconds-before-status-checks: 10
# default-resources: {slurm_account: my-account, slurm_partition: my-partition}
