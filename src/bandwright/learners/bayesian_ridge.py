"""Bayesian linear and logistic regression, which learn their own noise level and prior."""

from dataclasses import dataclass
from typing import ClassVar

from bandwright.core.lanes import padded
from bandwright.core.parts import register
from bandwright.core.rounds import SPREADS, Shape
from bandwright.learners.base import ACTION_FEATURES, ANY_TARGET, ESTIMATES, FADES, Learner
from bandwright.learners.ridge.state import RidgeState, new_ridge


@register
@dataclass(frozen=True)
class BayesianRidge(Learner):
    """Linear regression for each action, with a spread that says how sure it is.

    An action's weights are shared ones plus departures of its own. The noise level and the size
    of both kinds of weight are learned, so a column that does not matter is soon ignored. The
    first `full` features have a full covariance, and each later one a variance of its own. Action
    features are crossed with the context.

    Up to `terms` steps, hinges and products of columns are added, each only once it explains more
    of the errors than chance would. The last 8,192 rows are kept for that and for refitting;
    older ones live on as sums.

    >>> Regression(BayesianRidge(terms=24))
    Regression(BayesianRidge(terms=24))

    Lindley and Smith (1972); MacKay (1992); Friedman (1991) for the terms.
    """

    full: int = 64
    terms: int = 0

    may_bend: ClassVar[bool] = False
    centres_itself = True
    gives = (ESTIMATES, SPREADS, ANY_TARGET, ACTION_FEATURES, FADES)

    def __post_init__(self) -> None:
        self.check_count("full", 1, 1024)
        self.check_count("terms", 0, 256)

    def start(self, shape: Shape) -> RidgeState:
        return new_ridge(shape, padded(self.full), padded(self.terms), self.may_bend)


@register
@dataclass(frozen=True)
class BayesianLogistic(BayesianRidge):
    """`BayesianRidge` on the log-odds, while the rewards take only two values, such as 0 and 500.

    At a third value it refits as plain `BayesianRidge`, so it is safe for any rewards.

    >>> Regression(BayesianLogistic(full=128))
    Regression(BayesianLogistic(full=128))

    MacKay (1992); Chapelle and Li (2011).
    """

    may_bend = True
