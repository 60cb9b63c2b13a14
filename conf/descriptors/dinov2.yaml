# @package _global_
stages:
  backbone:
    _target_: cbir.models.backbone.Backbone
descriptors:
  dinov2:
    _target_: cbir.descriptors.class_token.ClassToken
