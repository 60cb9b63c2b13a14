semantic:
  _target_: cbir.descriptors.semantic_grid.SemanticGrid
