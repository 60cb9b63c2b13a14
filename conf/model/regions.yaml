# Town and Sinclair's classifiers, on their kind of features.
_target_: cbir.indexing.region_models.Recipe
network: receptive_fields # or fully_connected, or rbf
backbone: null
categories: null # by default all that the masks hold
max_regions: 50000 # of the training split; large regions and rare labels are kept first
schedule:
  _target_: cbir.training.categories.Schedule
  cycles: 200
  patience: 30 # cycles to go on for after a shallow minimum
  shallow: 0.15 # how far, as a share, the validation error may rise meanwhile
  weight_decay: 0.001
  seed: ${seed}
fill: null # fill=corel5k adds model-labelled regions
