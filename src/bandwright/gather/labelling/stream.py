"""Decide, as each row passes, whether to pay for its label."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bandwright.core.errors import InputError
from bandwright.core.numbers import real_number
from bandwright.explorers.epsilon_greedy import EpsilonGreedy
from bandwright.features.records import as_record
from bandwright.features.values import snapshot
from bandwright.gather.labelling.classifiers import chosen_classifier, teach
from bandwright.gather.labelling.labels import checked_label, is_blank
from bandwright.learners.adapters.scikit_learn import ScikitLearn
from bandwright.learners.base import Learner
from bandwright.learners.bayesian_ridge import BayesianLogistic
from bandwright.policy.logged import LogPlayer
from bandwright.policy.policy import Policy
from bandwright.reductions.regression import Regression


@dataclass(eq=False, slots=True)
class Query:
    """Whether to `ask` for a row's label, the `probability` of that, and the label expected."""

    ask: bool
    probability: float
    prediction: Any
    _row: Any = field(repr=False)
    _awaited_by: object = field(repr=False)

    @property
    def weight(self) -> float:
        """How many rows this one stands for, once it is labelled."""
        return 1 / self.probability


class Stream:
    """Importance-weighted active learning, for rows that come one at a time.

    Row t, on which the two likeliest classes are a gap g apart, is asked about with probability
    caution x (1/g + 1/g^2) x ln(t) / t, kept from `floor` to 1, and is learned with the inverse
    as its weight. So a weighted sum over the labelled rows is unbiased for the sum over all rows,
    however wrong the classifier is, and the labels can serve any later model.

    `classifier` is one of our learners or a scikit-learn classifier, with a copy for each class.

    Beygelzimer, Hsu, Langford and Zhang (2010), with the margin standing for the error gap.
    """

    def __init__(
        self,
        classifier: Any = None,
        *,
        caution: float = 2.0,
        floor: float = 0.05,
        seed: int | None = None,
    ) -> None:
        self._caution = real_number("caution", caution, 0)
        self._floor = real_number("floor", floor, 1e-6, 1)
        chosen = BayesianLogistic() if classifier is None else chosen_classifier(classifier)
        learner = chosen if isinstance(chosen, Learner) else ScikitLearn(chosen)
        self._policy = Policy(Regression(learner, weighted=True), EpsilonGreedy(), seed=seed)
        self._player = LogPlayer(self._policy._player)
        self._random = np.random.default_rng(self._policy.seed)
        self._mistakes = 0.0
        self._codes: dict[Any, int] = {}
        self.rows = self.asked = 0

    @property
    def classes(self) -> list[Any]:
        """The labels seen, in the order in which they came."""
        return list(self._codes)

    @property
    def error(self) -> float:
        """An unbiased estimate of the share of wrong predictions so far, on all rows, once every
        label that was asked for has been learned."""
        return self._mistakes / max(self.rows, 1)

    def predict(self, row: Any) -> Any:
        """The likeliest label, or None before any is known. It changes nothing."""
        return self._assess(row)[0]

    def consider(self, row: Any) -> Query:
        """Draw whether to ask for this row's label."""
        prediction, gap = self._assess(row)
        self.rows += 1
        slack = self._caution * math.log(self.rows + 1) / self.rows
        chance = min(max(slack * (gap + 1) / max(gap * gap, 1e-300), self._floor), 1.0)
        if ask := self._random.random() < chance:
            self.asked += 1
            return Query(ask, chance, prediction, snapshot(as_record(row)), self)
        return Query(ask, chance, prediction, None, None)

    def learn(self, query: Query, label: Any) -> None:
        """Learn a label that was asked for, at any later time."""
        if not isinstance(query, Query) or query._awaited_by is not self:
            raise InputError(
                "Only a label that this stream asked for can be learned, and only once: any other "
                "would bias the weights. Check query.ask."
            )
        if is_blank(label := checked_label(label)):
            raise InputError(f"The label is {label!r}, which is a blank.")
        codes = self._codes if label in self._codes else self._codes | {label: len(self._codes)}
        count = max(len(codes), 2)  # the next class learns now that these rows are not its own
        taught = (codes[label] + np.arange(count)) % count
        right = np.full(count, codes[label])
        teach(self._player, [query._row] * count, right, taught, count, query.probability / count)
        self._mistakes += (label != query.prediction) * query.weight
        self._codes, query._awaited_by, query._row = codes, None, None

    def _assess(self, row: Any) -> tuple[Any, float]:
        scores = list(self._policy.expected_rewards(row, None if self._codes else [0]).values())
        if len(self._codes) < 2:
            return next(iter(self._codes), None), 0.0
        *_, second, first = sorted(scores)
        return self.classes[scores.index(first)], min(first - second, 1.0)
