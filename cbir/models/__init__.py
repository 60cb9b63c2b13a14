from cbir.models.feedback_convolution import FeedbackConvolution
from cbir.models.lbg import LBG
from cbir.models.quantiser import Placement, Quantiser
from cbir.models.tssom import TSSOM

# The store names a model's kind and never an import path, so opening an index runs no other code.
QUANTISERS: dict[str, type[Quantiser]] = {TSSOM.kind: TSSOM, LBG.kind: LBG}

__all__ = ["LBG", "QUANTISERS", "TSSOM", "FeedbackConvolution", "Placement", "Quantiser"]
