from cbir.evaluation.protocol import Protocol
from cbir.evaluation.simulation import ClassResult, evaluate

__all__ = ["ClassResult", "Protocol", "evaluate"]
