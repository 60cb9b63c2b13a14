defaults:
  - script
  - model: tssom
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
