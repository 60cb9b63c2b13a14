"""Whether searches have found what the estimate says that they have."""

import copy
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from cbir.evaluation.user import User
from cbir.retrieval.estimating.forecast import RECALL

MOST_SHOWN = 2000  # a search that is not done by then never is
ROUNDS_IN_A_CHECK, EARLY_CHECK = 5, 2  # one check comes after so many rounds, and one at the end
LATE_ROUND = 200  # photos, once only the hypergeometric test is still waiting


class Moment(NamedTuple):
    """A search between two rounds."""

    shown: int
    recall: float
    promised: float  # the recall that the estimate's median implies
    holds: bool  # whether its interval holds the number left
    round_seconds: float
    estimate_seconds: float


@dataclass
class Outcome:
    name: str
    start: str
    moments: list[Moment] = field(default_factory=list)  # the last is where it was done, if it was
    done: bool = False
    marked_recall: float = 0  # at the end, of the photos marked relevant after a second look
    oracle: int | None = None
    hypergeometric: int | None = None
    checks: list[tuple[bool, int]] = field(default_factory=list)  # whether it held, and its width


def run_to_the_end(user: User, start: str, per_round: int, checking: bool) -> Outcome:
    """Runs a search until its estimate says that it is done, and records each round.

    Recall counts the wanted photos that were shown, as `evaluate` does.
    """
    session, size, outcome = user.session, len(user.sought.wanted), Outcome(user.sought.name, start)
    user.start(start)
    while len(user.seen) <= MOST_SHOWN:
        began, hits, ranked = time.perf_counter(), session.next(per_round), time.perf_counter()
        estimate = session.estimate()
        seconds = ranked - began, time.perf_counter() - ranked
        promised = estimate.found / max(1, estimate.found + estimate.left)
        holds = estimate.low <= user.left <= estimate.high
        outcome.moments.append(
            Moment(len(user.seen), 1 - user.left / size, promised, holds, *seconds)
        )
        outcome.done = estimate.done
        if checking and (estimate.done or len(outcome.moments) == EARLY_CHECK + 1):
            outcome.checks += _checked(user, per_round)
        if estimate.done or not hits:
            break
        session.mark(*user.judge(hits))
    session.change()  # the last round was not looked at
    outcome.marked_recall = _after_a_second_look(user) / size
    if not user.mistake_rate:
        outcome.oracle, outcome.hypergeometric = _other_rules(user, per_round)
    return outcome


def hypergeometric_stop(liked: Sequence[bool], size: int, step: int, level: float = 0.1) -> int:
    """Callaghan and Müller-Hansen's test: the photos shown when it first rejects too low a recall.

    Each run of the latest photos is taken for a random sample of those that were unseen before it.
    `liked` must go on for all `size` photos.
    """
    found = np.concatenate([[0], np.cumsum(liked)])
    starts = np.concatenate([[0], np.flatnonzero(liked) + 1])
    for shown in range(step, size, step):
        before = starts[starts < shown]
        hidden = np.floor(found[shown] / RECALL + 1e-9) + 1 - found[before]
        unseen, sampled = size - before, found[shown] - found[before]
        if (hidden > unseen).any() or hypergeom.cdf(
            sampled, unseen, hidden, shown - before
        ).min() < level:
            return shown
    return size


def _forked(user: User) -> User:
    fork = copy.copy(user)
    fork.session, fork.seen = copy.copy(user.session), dict(user.seen)
    fork.random = np.random.default_rng(len(user.seen) + user.seed)
    return fork


def _checked(user: User, per_round: int) -> list[tuple[bool, int]]:
    fork = _forked(user)
    fork.session.change()
    for _ in range(ROUNDS_IN_A_CHECK):
        hits = fork.session.check(per_round, seed=int(fork.random.integers(1 << 31)))
        fork.session.mark(*fork.judge(hits))
    check = fork.session.estimate().check
    return [(check.low <= fork.left <= check.high, check.high - check.low)] if check else []


def _after_a_second_look(user: User) -> int:
    fork = _forked(user)
    fork.session.mark(*fork.judge(fork.session.doubts()))
    return len(user.sought.wanted.intersection(fork.session.search.found()))


def _other_rules(user: User, per_round: int) -> tuple[int, int]:
    """The photos shown until an oracle stops the same search, and until the test does."""
    sought = user.sought
    size = len(user.session.collection) - len(sought.junk) - len(user.given)
    while user.left and len(user.seen) < MOST_SHOWN:
        enough = user.left <= (1 - RECALL) * len(sought.wanted) + 1e-9
        if not user.round(LATE_ROUND if enough else per_round):
            break
    liked = np.zeros(size, bool)
    liked[: len(user.seen)] = [*user.seen.values()]
    liked[size - user.left :] |= True  # any that are still hidden come last
    met = len(user.given) + np.concatenate([[0], liked.cumsum()])
    oracle = int((met >= RECALL * len(sought.wanted) - 1e-9).argmax())
    oracle = (
        min(one for one in user.round_ends if one >= oracle) if oracle <= len(user.seen) else size
    )
    given = np.concatenate([[True] * len(user.given), liked]).astype(bool)
    return oracle, hypergeometric_stop(given.tolist(), len(given), per_round)
