# @package _global_
stages:
  backbone:
    _target_: cbir.models.backbone.Backbone
descriptors:
  dinov2_early:
    _target_: cbir.descriptors.inner_layers.EarlyPatches
  dinov2_middle:
    _target_: cbir.descriptors.inner_layers.MiddleTokens
