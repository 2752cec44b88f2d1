import numpy as np
import pytest
from scipy.special import ndtr, ndtri

import bandwright as bw


def by_definition(scores, spreads):
    """Average, over 4,000 quantiles of each action's draw, the chance that all others are below."""
    draws = scores[:, None] + spreads[:, None] * ndtri((np.arange(4000) + 0.5) / 4000)
    below = ndtr((draws[:, None] - scores[:, None]) / spreads[:, None])
    below[np.diag_indices(len(scores))] = 1.0
    return below.prod(axis=1).mean(axis=1)


@pytest.mark.parametrize("orders", [0, 1, 6])
def test_probabilities_match_the_definition_however_the_spreads_differ(orders):
    random = np.random.default_rng(orders)
    for count in [2, 3, 5, 20] * 15:
        spreads = 10 ** random.uniform(-orders, 0, count)
        scores = random.normal(size=count) * random.choice(spreads)
        found = bw.Thompson().distribution(scores, spreads=spreads)
        assert found == pytest.approx(by_definition(scores, spreads), abs=0.005)


def test_a_thousand_actions_match_sampling():
    random = np.random.default_rng(0)
    scores, spreads = random.normal(size=1000), random.uniform(0.2, 1, 1000)
    wins = [random.normal(scores, spreads).argmax() for _ in range(20_000)]
    found = bw.Thompson().distribution(scores, spreads=spreads)
    assert found == pytest.approx(np.bincount(wins, minlength=1000) / 20_000, abs=0.01)


def test_the_probability_is_the_chance_of_being_best_and_not_the_score():
    beta_2_1, beta_1_1 = (2 / 3, np.sqrt(1 / 18)), (1 / 2, np.sqrt(1 / 12))
    scores, spreads = zip(beta_2_1, beta_1_1, strict=True)
    assert bw.Thompson().distribution(scores, spreads=spreads)[0] == pytest.approx(2 / 3, abs=0.01)


@pytest.mark.parametrize("spread", [0.5, 0.1])  # precisions of 4 and 100
def test_a_spread_is_a_standard_deviation(spread):
    for width, deviations in ((1.0, 1.0), (0.5, 2.0)):
        found = bw.Thompson(width).distribution([0.0, spread], spreads=[spread, 0.0])
        assert found[0] == pytest.approx(ndtr(-deviations), abs=1e-4)


@pytest.mark.parametrize(
    ("scores", "spreads", "wanted"),
    [
        ([1, 1, 0], 0, [0.5, 0.5, 0]),
        ([1, 1, 1], [0, 0, 1], [0.25, 0.25, 0.5]),
        ([3] * 4, 1, [0.25] * 4),
        ([1e15, 1e15], [1e-9, 1e-300], [0.5, 0.5]),
        ([0, 0], [1e-140, 1e30], [0.5, 0.5]),
        ([7], 2, [1]),
    ],
)
def test_ties_and_extremes(scores, spreads, wanted):
    assert bw.Thompson().distribution(scores, spreads=spreads) == pytest.approx(wanted, abs=1e-3)
