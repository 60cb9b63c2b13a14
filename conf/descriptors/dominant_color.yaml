dominant_color:
  _target_: cbir.descriptors.DominantColor
