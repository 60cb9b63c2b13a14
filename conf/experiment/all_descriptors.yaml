# @package _global_
# The PicSOM paper's figure 4. Each of the two jobs covers every class: six classes make its 12 runs.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: picsom,vq
