# Town and Sinclair's classifiers, on their kind of features.
_target_: cbir.categories.region_models.Recipe
network: ${default:} # or fully_connected, or rbf
backbone: null
parts: ${default:}
categories: null # by default all that the masks hold
max_regions: ${default:} # of the training split; large regions and rare labels are kept first
schedule:
  _target_: cbir.training.categories.Schedule
  cycles: ${default:}
  patience: ${default:} # cycles to go on for after a shallow minimum
  shallow: ${default:} # how far, as a share, the validation error may rise meanwhile
  weight_decay: ${default:}
  balance: ${default:} # 0 leaves the rarer side its share of the error, and 1 gives it half
  seed: ${seed}
fill: null # fill=corel5k adds model-labelled regions
augment: null # augment=standard adds altered photos and plain backgrounds
