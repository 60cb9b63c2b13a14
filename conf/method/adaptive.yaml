_target_: cbir.retrieval.Adaptive
sharpness: ${default:} # of the kernel; higher is more local
steps: ${default:} # of fitting the descriptors' weights
weight_deviation: ${default:} # how far they may move: the standard deviation of a weight's logarithm
shortlist: null # photos that are scored in full; by default 1,024, or more on a GPU
prior: {} # changes to the learnt one, such as +method.prior.mine=10
