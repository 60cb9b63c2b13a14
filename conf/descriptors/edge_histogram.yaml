edge_histogram:
  _target_: cbir.descriptors.EdgeHistogram
