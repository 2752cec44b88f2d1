import math

import numpy as np
import pytest

from bandwright.learners.hedge import charge, mixability_gap, share, tuned_rate, weigh

ALL = np.arange(3, dtype=np.uint32)


def test_weights_are_exponential_among_those_that_take_part():
    chances = np.zeros(2)
    level = weigh(np.array([1.0, -9.0, 2.0]), ALL[::2].copy(), math.log(3), chances)
    assert chances == pytest.approx([0.75, 0.25])
    assert level == pytest.approx(-math.log(1 / 3 + 1 / 9, 3))


def test_an_infinite_rate_splits_all_among_the_leaders():
    chances = np.zeros(3)
    assert weigh(np.array([1.0, 5.0, 1.0]), ALL, tuned_rate(0.0, 1.0), chances) == 1.0
    assert chances == pytest.approx([0.5, 0.0, 0.5])


def test_a_total_is_an_experts_loss_less_the_mixtures():
    totals = np.zeros(3)
    assert charge(totals, ALL, np.array([0.5, 0.25, 0.25]), np.array([0.0, 4.0, 0.0])) == 1.0
    assert totals.tolist() == [-1.0, 3.0, -1.0]


def test_the_gap_is_the_mixtures_loss_less_its_mix_loss():
    totals, chances, losses = np.array([0.0, 1.0, 3.0]), np.zeros(3), np.array([1.0, 0.0, 0.5])
    before = weigh(totals, ALL, 0.7, chances)
    wanted = chances @ losses + math.log(chances @ np.exp(-0.7 * losses)) / 0.7
    charge(totals, ALL, chances, losses)
    assert mixability_gap(before, weigh(totals, ALL, 0.7, chances)) == pytest.approx(wanted)


def test_shared_weight_stays_shared():
    totals, chances, again = np.array([0.0, 1e6, 1e6]), np.zeros(3), np.zeros(3)
    level = share(totals, ALL, 2.0, 0.3, chances)
    assert weigh(totals, ALL, 2.0, again) == pytest.approx(level)
    assert chances == pytest.approx([0.8, 0.1, 0.1])
    assert again == pytest.approx(chances)


def test_weights_match_numpys_to_rounding_over_the_whole_range():
    totals, chances = np.linspace(0.0, 599.0, 1001), np.zeros(1001)
    weigh(totals, np.arange(1001, dtype=np.uint32), 1.0, chances)
    assert chances == pytest.approx(np.exp(-totals) / np.exp(-totals).sum(), rel=2e-15, abs=0)
