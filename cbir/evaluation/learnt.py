"""What a search's probabilities are worth: on new photos, for absent things, and in clicks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from cbir.evaluation.user import Sought, User
from cbir.indexing.collection import Collection
from cbir.retrieval import Session
from cbir.retrieval.context import SearchContext
from cbir.retrieval.estimating.forecast import RECALL, SURE, WORTH_A_SHEET
from cbir.retrieval.search_file import SearchFile

ROUNDS_BEFORE_THE_BATCH, MOST_ROUNDS = 5, 100
PEER_COSTS = (1, 10, 100)  # the peer is given whichever is best on the mean

ContextOf = Callable[[Collection], SearchContext]


class OnABatch(NamedTuple):
    probabilities: np.ndarray
    truth: np.ndarray
    average_precision: float
    peer: list[float]  # its average precision, by cost


def on_a_new_batch(
    user: User, batch: SearchContext, sought: Sought, descriptor: str, per_round: int
) -> OnABatch | None:
    """Scores a new `batch` with the exported search, and with logistic regression.

    Returns None if the batch has no wanted photo, or the marks are all of one kind.
    """
    for _ in range(ROUNDS_BEFORE_THE_BATCH):
        user.round(per_round)
    resumed, ids = Session(batch), batch.collection.ids
    brought = SearchFile.from_bytes(user.session.as_file().to_bytes())
    counted = ~np.isin(ids, [*sought.junk])
    truth = np.isin(ids, [*sought.wanted])[counted]
    if not truth.any() or brought.relevant.all() or not brought.relevant.any():
        return None
    resumed.carry_over(brought)
    probabilities = resumed.probabilities()[counted]
    marked, photos = (
        one.float().numpy(force=True)
        for one in (brought.outputs[descriptor], batch.collection.vectors(descriptor))
    )
    peers = (
        LogisticRegression(C=cost, class_weight="balanced", max_iter=500) for cost in PEER_COSTS
    )
    scores = (one.fit(marked, brought.relevant).decision_function(photos[counted]) for one in peers)
    ours, *theirs = (float(average_precision_score(truth, one)) for one in (probabilities, *scores))
    return OnABatch(probabilities, truth, ours, theirs)


def says_nothing_matches(
    context_of: ContextOf, collection: Collection, sought: Sought
) -> tuple[bool, bool]:
    """Whether the class's name has no good match: with its photos left out, and with them in."""
    lacking = np.flatnonzero(~np.isin(collection.ids, [*sought.wanted, *sought.junk]))
    users = [
        User(Session(context_of(one)), sought, 0, 0)
        for one in (collection.part(lacking), collection)
    ]
    for user in users:
        user.start("words")
    absent, present = (not user.session.forecast().has_good_match for user in users)
    return absent, present


def clicks_to_collect(user: User, per_round: int) -> tuple[int, int, float]:
    """The clicks until the started search has 90%, how many photos that is, and their precision.

    In a round the user clicks the wanted photos, or Mark all and the others, and then Next. A
    sheet is taken when the page would offer it, for two clicks and one for each wrong photo.
    """
    session, wanted, clicks = user.session, user.sought.wanted, 0
    for _ in range(MOST_ROUNDS):
        if len(wanted.intersection(found := session.search.found())) >= RECALL * len(wanted):
            break
        if user.seen and session.forecast().count_of(SURE) >= WORTH_A_SHEET:
            clicks += 2 + user.take(session.sure())
        else:
            liked, *others = user.judge(session.next(per_round))
            session.mark(liked, *others)
            clicks += 1 + min(len(liked), 1 + sum(map(len, others)))
    right = len(wanted.intersection(found))
    return clicks, right, right / max(1, len(found))
