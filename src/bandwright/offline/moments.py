"""Estimates as ratios of sums, and their intervals from the first three moments of the rows.

The interval is the Bayesian bootstrap's (Rubin 1981) without its draws. Under random exponential
weights, a sum of terms u has the variance Σu² and the third cumulant 2 Σu³; a shifted gamma
distribution with those gives its quantiles. Moments add up, so pieces of a log can be merged.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bandwright.core.arrays import Floats

BLOCK = 1 << 12  # rows whose products stay in the processor's cache


@dataclass(frozen=True)
class Moments:
    """The sums of some variables over rows, and of their products in twos and threes."""

    firsts: Floats
    seconds: Floats
    thirds: Floats

    @classmethod
    def of(cls, variables: Floats) -> "Moments":
        """From an array of variables x rows."""
        size, rows = variables.shape
        ones = int(variables[0].min() == variables[0].max() == 1)  # which add no new products
        left, right = (one + ones for one in np.triu_indices(size - ones))
        pairs, sums = np.empty((len(left), min(rows, BLOCK))), np.zeros((len(left), size))
        starts = np.flatnonzero(left == right).tolist()
        for first in range(0, rows, BLOCK):
            block = variables[:, first : first + BLOCK]
            products = pairs[:, : block.shape[1]]
            for one, at in enumerate(starts, ones):
                np.multiply(block[one], block[one:], out=products[at : at + size - one])
            sums += products @ block.T
        firsts, thirds = variables.sum(axis=1), np.empty((size, size, size))
        thirds[left, right] = thirds[right, left] = sums
        if not ones:
            return cls(firsts, np.einsum("ik,jk->ij", variables, variables), thirds)
        seconds = thirds[:, :, 0].copy()
        seconds[0] = seconds[:, 0] = firsts
        thirds[0] = thirds[:, 0] = seconds
        return cls(firsts, seconds, thirds)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Formula:
    """A constant plus ratios, each of two weighted sums of the variables."""

    constant: float
    ratios: tuple[tuple[Floats, Floats], ...]

    def __sub__(self, other: "Formula") -> "Formula":
        negated = tuple((-above, below) for above, below in other.ratios)
        return Formula(self.constant - other.constant, self.ratios + negated)

    def shifted(self, amount: float) -> "Formula":
        return Formula(self.constant + amount, self.ratios)

    def value(self, sums: Floats) -> float:
        """Its value at these sums; NaN if it divides by zero."""
        parts = [(float(above @ sums), float(below @ sums)) for above, below in self.ratios]
        return self.constant + sum(a / b if b > 0 else math.nan for a, b in parts)

    def quantile(self, moments: Moments, extra: Floats, chance: float) -> float:
        """A quantile of its value under the Bayesian bootstrap, given one more row."""
        sums = moments.firsts + extra
        if math.isnan(value := self.value(sums)):
            return value
        slope = np.zeros(len(sums))
        for above, below in self.ratios:
            slope += (above - below * (above @ sums) / (below @ sums)) / (below @ sums)
        own = float(slope @ extra)
        variance = max(float(slope @ moments.seconds @ slope), 0.0) + own**2
        if variance < 1e-200:
            return value
        cubes = float(moments.thirds @ slope @ slope @ slope) + own**3
        skew = min(2.0, max(-2.0, 2 * cubes / variance**1.5))
        return value + math.sqrt(variance) * gamma_quantile(chance, skew)


def gamma_quantile(chance: float, skew: float) -> float:
    """A quantile of the gamma distribution with mean 0, variance 1 and this skewness.

    >>> round(gamma_quantile(0.975, 0.0), 2), round(gamma_quantile(0.975, 2.0), 2)
    (1.96, 2.67)

    Wilson and Hilferty (1931).
    """
    step = NormalDist().inv_cdf(chance) / 6 - skew / 36
    return 2 * step * (3 + 3 * skew * step + (skew * step) ** 2)
