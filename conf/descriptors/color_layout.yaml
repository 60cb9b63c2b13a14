color_layout:
  _target_: cbir.descriptors.ColorLayout
