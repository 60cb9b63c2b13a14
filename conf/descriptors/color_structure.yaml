color_structure:
  _target_: cbir.descriptors.ColorStructure
