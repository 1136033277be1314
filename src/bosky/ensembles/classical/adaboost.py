"""AdaBoost's loop, for any kind of member: fit, measure the error, and reweigh the rows."""

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.classical.adaboost_rules import Guesses, Rule

Member = TypeVar("Member")

# Reweighing puts the last member at chance exactly, and rounding must not let its twin pass.
ROUNDING = 1e-12


class Committee(NamedTuple, Generic[Member]):
    members: list[Member]
    says: NDArray[np.float64]  # Each member's weight in the vote, above zero.
    errors: NDArray[np.float64]


def run_adaboost(
    learn: Callable[[NDArray[np.float64], int], tuple[Member, Guesses]],
    rule: Rule,
    n_rounds: int,
    learning_rate: float,
    seed: int,
) -> Committee[Member]:
    """`learn` takes a weight for each row and a seed, and must not keep or change the weights.

    A member without error is kept and ends the loop. One that does not beat chance ends it too,
    and is kept only if it is the first.
    """
    random = np.random.default_rng(seed)
    members: list[Member] = []
    says, errors = [], []
    for _ in range(n_rounds):
        member, guesses = learn(rule.choose_weights(random), int(random.integers(2**31)))
        error = rule.measure(guesses)
        is_useless = error > 0 and error >= rule.chance_error - ROUNDING
        if is_useless and members:
            break
        if is_useless:
            rule.check_first(error)
        members.append(member)
        errors.append(error)
        if error == 0 or is_useless:
            says.append(1.0)
            break
        says.append(learning_rate * (_logit(rule.chance_error) - _logit(error)))
        if len(members) < n_rounds:
            rule.reweigh(says[-1])
    return Committee(members, np.array(says), np.array(errors))


def _logit(share: float) -> float:
    return math.log(share) - math.log1p(-share)
