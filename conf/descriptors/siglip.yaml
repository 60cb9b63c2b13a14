siglip:
  _target_: cbir.descriptors.siglip.SigLIP
