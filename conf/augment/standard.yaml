# @package model.augment
# How many pictures of each kind join the training photos.
_target_: cbir.categories.augmentation.Augmentation
altered: ${default:} # training photos that are cropped, mirrored, turned and recoloured
cut_outs: ${default:} # one label's pixels, on a plain background
drawings: ${default:}
backdrops: ${default:}
emphasis: ${default:} # what a pixel of no category counts for
seed: ${seed}
