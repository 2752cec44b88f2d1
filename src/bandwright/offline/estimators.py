"""From a log's sums to estimates of a policy's value and lift, each with its interval."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.offline import terms
from bandwright.offline.moments import Formula
from bandwright.offline.result import Range
from bandwright.offline.terms import Sums

PLAIN = "snips", "ips"
MODELLED = "dr", "shrinkage", "direct"
ESTIMATORS = MODELLED + PLAIN
LOGGER = -1  # stands for the policy that made the log
SURE = 0.9995  # of a mean weight other than 1


class Scales(NamedTuple):
    """What is known or assumed of a log's rewards and probabilities."""

    centre: float
    rewards: Range  # no reward lies outside
    surprises: Range  # the rewards of the made-up rows
    least_chance: float


class Estimator:
    """Values are per slot. An interval is the widest that one made-up row can make it: a row with
    the largest weight that could have gone unseen, and a very high or very low reward."""

    def __init__(self, sums: Sums, scales: Scales, level: float) -> None:
        self.sums, self.scales, self._tail = sums, scales, (1 - level) / 2
        self._firsts, self.policies = sums.moments.firsts, len(sums.plain)
        self._unit = np.eye(len(self._firsts))
        self._step = (len(self._firsts) - 2) // self.policies
        self.modelled = self._step > terms.ROBUST
        self._size = self._firsts[terms.SIZE]
        self.missing = (sums.plain[:, terms.MISSING] / self._size).clip(0, 1)
        policies = range(self.policies)
        self.mean_weights = [self._weight(at).value(self._firsts) for at in policies]
        self.balances = [self._balance(at) for at in policies]
        self._rows = self._made_up([self._heaviest_unseen(at) for at in policies])

    def _variable(self, policy: int, which: int) -> Floats:
        return self._unit[2 + self._step * policy + which]  # type: ignore[no-any-return]

    def _mean(self, constant: float, above: Floats) -> Formula:
        return Formula(constant, ((above, self._unit[terms.SIZE]),))

    def _weight(self, policy: int) -> Formula:
        return self._mean(0.0, self._variable(policy, terms.WEIGHT))

    def _filled(self, policy: int, filler: float) -> Formula:
        """Importance weighting, with this reward wherever the weights fall short of 1."""
        weight, weighted = (self._variable(policy, one) for one in (terms.WEIGHT, terms.WEIGHTED))
        return self._mean(filler, weighted + (self.scales.centre - filler) * weight)

    def _formula(self, name: str, policy: int) -> Formula:
        centre = self.scales.centre
        if policy == LOGGER:
            return self._mean(centre, self._unit[terms.REWARD])
        if name == "ips":
            return self._filled(policy, 0.0)
        if name == "snips":
            above = (1 - self.missing[policy]) * self._variable(policy, terms.WEIGHTED)
            return Formula(centre, ((above, self._variable(policy, terms.WEIGHT)),))
        return self._mean(centre, self._variable(policy, terms.ROBUST))

    def value(self, name: str, policy: int) -> float:
        """The estimate; NaN if the log says nothing of the policy."""
        if policy != LOGGER and self.missing[policy] > 1 - 1e-9:
            return math.nan
        if policy == LOGGER or name not in ("direct", "shrinkage"):
            return self._formula(name, policy).value(self._firsts)
        means = self.sums.plain[policy] / self._size
        if name == "direct":
            return self.scales.centre + float(means[terms.DIRECT])
        shrunk, decisions = means[terms.SHRUNK :], self.sums.decisions
        variances = self.sums.shrunk_squares[policy] / self._size**2 - shrunk**2 / decisions
        biases = self.scales.centre + shrunk - self.value("dr", policy)
        return self.scales.centre + float(shrunk[np.argmin(biases**2 + variances)])

    def _bounding(self, name: str, policy: int, side: int) -> Formula:
        """A formula in which the unsupported share pays the lowest reward, or the highest."""
        formula, end = self._formula(name, policy), self.scales.rewards[side]
        if policy == LOGGER:
            return formula
        if self.balances[policy] < 0:
            return self._filled(policy, end)
        filler = 0.0 if name == "ips" else self.scales.centre
        return formula.shifted(self.missing[policy] * (end - filler))

    def interval(self, name: str, policy: int, baseline: int | None = None) -> Range:
        """For a policy's value, or its lift. A biased estimate takes the doubly robust one's."""
        (low, high), ends = self.scales.rewards, []
        for side, chance in enumerate((self._tail, 1 - self._tail)):
            formula = self._bounding(name, policy, side)
            if baseline is not None:
                formula -= self._bounding(name, baseline, 1 - side)
            found = [formula.quantile(self.sums.moments, row, chance) for row in self._rows]
            known = [one for one in found if not math.isnan(one)]
            ends.append((min, max)[side](known, default=(-math.inf, math.inf)[side]))
        least, most = (low, high) if baseline is None else (low - high, high - low)
        return min(max(ends[0], least), most), max(min(ends[1], most), least)

    def effective_rows(self, policy: int) -> float:
        """(Σw)² / Σw²."""
        weight = self._variable(policy, terms.WEIGHT)
        squares = weight @ self.sums.moments.seconds @ weight
        return float((weight @ self._firsts) ** 2 / squares) if squares else 0.0

    def unsupported(self, policy: int) -> float:
        """The share of the policy's choices that the log has no evidence for."""
        hidden = 1 - self.mean_weights[policy] if self.balances[policy] < 0 else 0.0
        return float(min(max(hidden, self.missing[policy]), 1.0))

    def _heaviest_possible(self, policy: int) -> float:
        seen, top = self.sums.heaviest[policy]
        return float(max(seen, top / self.scales.least_chance, 1.0))

    def _heaviest_unseen(self, policy: int) -> float:
        """Weights average 1, so rows heavier than any seen can only make up their shortfall."""
        reach = self._weight(policy).quantile(self.sums.moments, 0 * self._firsts, 0.025)
        shortfall = (1 - self.missing[policy] - reach) * self.sums.decisions / 3
        seen = self.sums.heaviest[policy, 0]
        return float(max(min(shortfall, self._heaviest_possible(policy)), seen, 1.0))

    def _balance(self, policy: int) -> int:
        """The sign of the mean weight's distance from what it should be, if that is no chance."""
        heaviest = [self._heaviest_possible(policy)] * self.policies
        formula, due = self._weight(policy), 1 - self.missing[policy]
        rows, moments = self._made_up(heaviest), self.sums.moments
        if max(formula.quantile(moments, row, SURE) for row in rows) < 0.99 * due:
            return -1
        return int(min(formula.quantile(moments, row, 1 - SURE) for row in rows) > 1.02 * due)

    def _made_up(self, heaviest: list[float]) -> list[Floats]:
        """Rows in which one policy has its heaviest weight, or none has any."""
        rows = []
        for heavy, reward in itertools.product(range(2), self.scales.surprises):
            gap = reward - self.scales.centre
            row = [1.0, gap]
            for policy in range(self.policies):
                weight = heaviest[policy] * (policy == heavy)
                guess = self.sums.plain[policy, terms.DIRECT] / self._size
                row += [weight, weight * gap, guess + weight * (gap - guess)][: self._step]
            rows.append(np.array(row) * self._size / self.sums.decisions)
        return rows
