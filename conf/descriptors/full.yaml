defaults:
  - mpeg7
  - dinov2
  - dinov2_layers
  - semantic
