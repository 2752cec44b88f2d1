import math

import numpy as np
import pytest
from scipy.optimize import brentq

import bandwright as bw
from bandwright.core.rounds import Clock, Outlook, Shape
from bandwright.explorers import base


def in_round(explorer, round, scores, spreads=0.0, scale=1.0):
    scores, spreads = (np.array(x, float) for x in np.broadcast_arrays(scores, spreads))
    leaders, out = np.flatnonzero(scores == scores.max()).astype(np.uint32), np.zeros(len(scores))
    outlook, clock = Outlook(scores, spreads, out.copy(), leaders), Clock(round, len(out), scale, 0)
    base.distribution(explorer.start(Shape(8, 8, 8)), outlook, clock, out)
    return out.tolist()


def test_regcb_bounds_are_the_extremes_of_the_regressors_that_fit():
    """With n examples of noise 1, a mean that is off by d adds n d² to the squared loss."""
    reach = math.sqrt(0.5 * math.log(2 * 100) / 4)  # for an action with 4 examples
    for lead, wanted in ((0.99 * reach, [1, 0]), (1.01 * reach, [0, 1])):
        assert in_round(bw.RegCB(0.5), 100, [0, lead], [0.5, 0]) == wanted
    for lead, wanted in ((1.99 * reach, [0.5, 0.5]), (2.01 * reach, [0, 1])):
        assert in_round(bw.RegCB(0.5, eliminate=True), 100, [0, lead], 0.5) == wanted
    assert in_round(bw.RegCB(), 9, [1, 1, 0], 0.1) == [0.5, 0.5, 0]


def test_fastcb_follows_its_formula_in_any_unit():
    wanted = [0.1 / (0.3 + 20 * 0.7), 0.1 / (0.3 + 20 * 0.4)]
    wanted.append(1 - sum(wanted))
    assert in_round(bw.FastCB(10.0), 4, [0.2, 0.5, 0.9]) == pytest.approx(wanted)
    assert in_round(bw.FastCB(10.0, best=500), 4, [100, 250, 450], scale=500.0) == pytest.approx(
        wanted
    )
    assert 0 < in_round(bw.FastCB(), 4, [0.0, 1.2])[0] < 1e-6


def test_explore_first_hands_over_after_its_rounds():
    assert in_round(bw.ExploreFirst(5), 5, [1, 0]) == [0.5, 0.5]
    assert in_round(bw.ExploreFirst(5), 6, [1, 0]) == [1, 0]
    later = bw.ExploreFirst(5, bw.FastCB())
    assert in_round(later, 6, [0.5, 0]) == in_round(bw.FastCB(), 6, [0.5, 0])


@pytest.mark.parametrize("epsilon", [0.01, 0.4, 0.999])
def test_the_floor_is_the_smallest_lift_that_keeps_the_other_ratios(epsilon):
    random = np.random.default_rng(0)
    for count in [1, 2, 5, 100] * 10:
        votes, floor = random.dirichlet([0.3] * count), epsilon / count
        factor = brentq(lambda c, p=votes, f=floor: np.maximum(f, c * p).sum() - 1, 0, 2)
        found = bw.Floor(bw.Votes(), epsilon).distribution(votes * 0, votes=votes)
        assert found == pytest.approx(np.maximum(floor, factor * votes))
        assert found.min() >= floor
        assert np.abs(found - votes).sum() / 2 <= epsilon


def test_a_floor_of_one_is_uniform_and_a_low_one_changes_nothing():
    assert bw.Floor(bw.Votes(), 1).distribution([0] * 3, votes=[1, 0, 0]) == pytest.approx(
        [1 / 3] * 3
    )
    scores = [0.1, 0.2, 0.3]
    assert in_round(bw.Floor(bw.FastCB(), 1e-4), 1, scores) == in_round(bw.FastCB(), 1, scores)


def test_a_floor_makes_a_greedy_explorer_epsilon_greedy():
    def play(explorer):
        policy = bw.Policy(bw.Regression(), explorer, actions=[0, 1, 2], seed=1)
        run = bw.simulate(policy, np.eye(3)[np.arange(300) % 3], np.arange(300) % 3)
        return list(run.actions), list(run.probabilities)

    assert play(bw.Floor(bw.EpsilonGreedy(0.0), 0.2)) == play(bw.EpsilonGreedy(0.2))


def test_wrappers_pass_on_what_their_explorer_needs():
    for explorer in (bw.Floor(bw.Votes()), bw.ExploreFirst(then=bw.Votes())):
        with pytest.raises(bw.AssemblyError, match=r"needs votes.*would fit"):
            bw.Policy(bw.Regression(), explorer)
