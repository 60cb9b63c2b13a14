from cbir.retrieval.adaptive import Adaptive
from cbir.retrieval.baselines import LinearSVM, RadialSVM, Rocchio
from cbir.retrieval.batch import QueryBatch, Ranking
from cbir.retrieval.floors import NearestNeighbours, RandomOrder
from cbir.retrieval.method import Method
from cbir.retrieval.picsom import PicSOM
from cbir.retrieval.query import Anchor, Example, Mark, Query, Verdict
from cbir.retrieval.session import Hit, Session
from cbir.retrieval.vq import VectorQuantisation

__all__ = [
    "Adaptive",
    "Anchor",
    "Example",
    "Hit",
    "LinearSVM",
    "Mark",
    "Method",
    "NearestNeighbours",
    "PicSOM",
    "Query",
    "QueryBatch",
    "RadialSVM",
    "RandomOrder",
    "Ranking",
    "Rocchio",
    "Session",
    "VectorQuantisation",
    "Verdict",
]
