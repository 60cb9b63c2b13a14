defaults:
  - tssom
  - _self_

levels: [4, 16, 64, 256]
passes: 100
