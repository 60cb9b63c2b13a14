# Several processes share the describing, and the training of maps and codebooks.
accelerator: auto # CUDA GPUs over NCCL if there are any, else CPUs over gloo
strategy: ddp
devices: auto # on each machine: what torchrun started, else every GPU, else two CPU processes
num_nodes: auto # what torchrun started, else one
