scalable_color:
  _target_: cbir.descriptors.ScalableColor
