# What train.yaml and evaluate.yaml share.
defaults:
  - data: folder
  - descriptors: mpeg7
  - trainer: auto
  - _self_

index: null # by default in the user's data directory
seed: 0
weights: null # of the region classifiers: classic, dinov2, siglip or a file
stages: {} # steps that feed descriptors and are not compared themselves
regions:
  split: test # the one that evaluate.py scores
  mean_over: [brick, grass, road, rock, sand, skin, tree, water, sky] # if the masks hold any

hydra:
  output_subdir: null
  run:
    dir: ${runs_folder:${data.root}}/${hydra.job.config_name}/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: ${hydra.run.dir}
  help:
    template: |
      Settings are given as name=value, and -m sweeps over values: -m seed=0,1,2

      $APP_CONFIG_GROUPS
      The settings now:

      $CONFIG
