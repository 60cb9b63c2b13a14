from cbir.regions.classifier import THRESHOLD, RegionClassifier
from cbir.regions.labeller import Labeller, Regions

__all__ = ["THRESHOLD", "Labeller", "RegionClassifier", "Regions"]
