# The six descriptors of the PicSOM paper.
defaults:
  - scalable_color
  - dominant_color
  - color_structure
  - color_layout
  - edge_histogram
  - region_shape
