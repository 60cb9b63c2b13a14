defaults:
  - mpeg7
  - dinov2
  - semantic
