# With a further receptive field for DINOv2's patch features.
defaults:
  - regions
  - _self_

backbone:
  name: vit_small_patch14_dinov2.lvd142m
  side: 168
schedule:
  cycles: 80
  weight_decay: 0.0015
  balance: 0.5 # with less, weight decay leaves a rare category such as fur unsure
