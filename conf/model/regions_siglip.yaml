# With one more receptive field, for SigLIP's part vectors.
defaults:
  - regions_dinov2
  - _self_

parts: true
schedule:
  weight_decay: 0.004
