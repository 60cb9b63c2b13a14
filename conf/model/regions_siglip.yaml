# With one more receptive field, for SigLIP's part vectors.
defaults:
  - regions_dinov2
  - _self_

parts: true
