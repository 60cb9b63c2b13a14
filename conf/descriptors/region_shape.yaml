region_shape:
  _target_: cbir.descriptors.RegionShape
