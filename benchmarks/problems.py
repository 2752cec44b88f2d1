"""Simulated problems in which several actions can pay at once, so that regret is known exactly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

ROUNDS = 10_000
PRICES = np.linspace(0.0, 1.0, 201)  # a continuous problem has a column for each of these


@dataclass(frozen=True)
class Problem:
    contexts: np.ndarray
    means: np.ndarray  # rounds x actions
    rewards: np.ndarray
    features: np.ndarray | None = None  # actions x their features
    offers: np.ndarray | None = None  # rounds x the eligible actions
    seen: np.ndarray | None = None  # rounds x slots: whether the slot was looked at
    attention: tuple[float, ...] = (1.0,)  # the chance of that, by slot
    delay: int = 0
    continuous: bool = False
    half_life: float | None = None

    @property
    def is_plain(self) -> bool:
        return self.offers is None and self.seen is None and not (self.delay or self.continuous)

    @property
    def best(self) -> float:
        """The expected total reward of always choosing best."""
        offered = self.means
        if self.offers is not None:
            offered = np.take_along_axis(self.means, self.offers, axis=1)
        top = np.sort(offered, axis=1)[:, ::-1][:, : len(self.attention)]
        return float((top @ self.attention).sum())


def sigmoid(odds):
    return 1 / (1 + np.exp(-odds))


def slopes(random, x, count):
    """Independent linear functions of the context, each of variance about 1."""
    return x @ random.normal(size=(x.shape[1], count)) / np.sqrt(x.shape[1])


def waves(random, x, count):
    return np.sin(2 * slopes(random, x, count)) + 0.5 * slopes(random, x, count) ** 2 - 0.5


def rules(random, x, count):
    """Products, kinks and thresholds in a few columns for each function."""
    a, b, c, d = (x[:, random.integers(x.shape[1], size=count)] for _ in range(4))
    weights, cuts = random.normal(size=(3, count)), random.normal(size=count) / 2
    return 0.6 * weights[0] * a * b + weights[1] * (np.abs(c) - 0.8) + weights[2] * (d > cuts)


def network(random, x, count):
    return 1.5 * slopes(random, np.tanh(2 * slopes(random, x, 8) + random.normal(size=8)), count)


def noisy(random, x, means, noise=0.5):
    return Problem(x, means, means + noise * random.normal(size=means.shape))


def clicked(random, x, means):
    return Problem(x, means, 1.0 * (random.random(means.shape) < means))


def independent(random, shape=slopes, columns=10, actions=10, clicks=False):
    x = random.normal(size=(ROUNDS, columns))
    means = shape(random, x, actions)
    return clicked(random, x, sigmoid(1.5 * means)) if clicks else noisy(random, x, means)


def shared_effect(random, shape=slopes):
    x = random.normal(size=(ROUNDS, 10))
    return noisy(random, x, 3 * shape(random, x, 1) + 0.25 * slopes(random, x, 8))


def rare_clicks(random, columns=6, actions=5):
    x = random.normal(size=(5 * ROUNDS, columns))
    odds = 1.5 * slopes(random, x, actions) + 0.5 * random.normal(size=actions)
    return clicked(random, x, 0.01 + 0.04 * sigmoid(odds))


def revenue(random):
    x = random.normal(size=(2 * ROUNDS, 8))
    buys = sigmoid(slopes(random, x, 6) - 2)
    basket = 40 * np.exp(0.3 * slopes(random, x, 1) + 0.3 * random.normal(size=6))
    spend = basket * random.lognormal(-0.5, 1.0, buys.shape)
    return Problem(x, buys * basket, spend * (random.random(buys.shape) < buys))


def catalogue(random, columns=6, traits=5, clicks=False):
    """100 actions with features, of which a tenth are replaced every 1,000 rounds."""
    x, first = random.normal(size=(ROUNDS, columns)), np.arange(ROUNDS) // 1000 * 10
    features = random.normal(size=(first[-1] + 100, traits))
    tastes = slopes(random, x, traits) + 0.5 * random.normal(size=traits)
    means = tastes @ features.T / np.sqrt(traits) + 0.2 * random.normal(size=len(features))
    problem = clicked(random, x, sigmoid(means - 2)) if clicks else noisy(random, x, means)
    return replace(problem, features=features, offers=first[:, None] + np.arange(100))


def slates(random):
    x, attention = random.normal(size=(ROUNDS // 2, 6)), (1.0, 0.6, 0.3)
    problem = clicked(random, x, sigmoid(slopes(random, x, 12) - 1))
    return replace(problem, attention=attention, seen=random.random((len(x), 3)) < attention)


def delayed(random):
    return replace(independent(random, clicks=True), delay=500)


def pricing(random, peak=False):
    """Revenue from a price, or closeness to a target, where the context moves the best point."""
    x = random.normal(size=(ROUNDS, 4))
    centre = 0.2 + 0.6 * sigmoid(1.5 * slopes(random, x, 1))
    if peak:
        return replace(noisy(random, x, 1 - 2 * np.abs(PRICES - centre), 0.2), continuous=True)
    buys = sigmoid(12 * (centre - PRICES))
    return Problem(x, PRICES * buys, PRICES * (random.random((ROUNDS, 1)) < buys), continuous=True)


def drifting(random, context=1.0):
    x = random.normal(size=(2 * ROUNDS, 5))
    eras = [context * slopes(random, part, 5) + random.normal(size=5) for part in np.split(x, 4)]
    return replace(clicked(random, x, sigmoid(np.vstack(eras))), half_life=1000)


def pure_noise(random, columns=10, low=0.2, high=0.5):
    means = np.tile(random.permutation(np.linspace(low, high, 8)), (ROUNDS, 1))
    return clicked(random, random.normal(size=(ROUNDS, columns)), means)


PROBLEMS: dict[str, Callable[[np.random.Generator], Problem]] = {
    "linear": independent,
    "linear, clicks": partial(independent, columns=20, actions=5, clicks=True),
    "nonlinear, waves": partial(independent, shape=waves, columns=5, actions=6),
    "nonlinear, rules": partial(independent, shape=rules, actions=6),
    "nonlinear, clicks": partial(independent, shape=network, columns=6, actions=5, clicks=True),
    "shared effect": shared_effect,
    "shared effect, nonlinear": partial(shared_effect, shape=waves),
    "rare clicks": rare_clicks,
    "skewed revenue": revenue,
    "catalogue": catalogue,
    "catalogue, clicks": partial(catalogue, columns=10, traits=8, clicks=True),
    "slates": slates,
    "delayed": delayed,
    "continuous, price": pricing,
    "continuous, peak": partial(pricing, peak=True),
    "drift": drifting,
    "drift, no context": partial(drifting, context=0.0),
    "noise": pure_noise,
    "noise, wide": partial(pure_noise, columns=40, low=0.02, high=0.1),
}
