_target_: cbir.retrieval.Adaptive
sharpness: 0.4 # of the kernels; higher is more local
steps: 3 # of fitting the descriptors' weights
prior: # the weight that a descriptor starts with; 1 unless it is listed
  dinov2: 60
