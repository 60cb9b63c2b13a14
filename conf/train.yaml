defaults:
  - script
  - model: tssom
  - fill: null
  - augment: null
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
