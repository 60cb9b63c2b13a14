accelerator: auto # one CUDA GPU if there is one
