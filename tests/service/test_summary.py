import numpy as np
import pytest

from bandwright.service.summary import MOST_PERIODS, Summary, read_summary
from bandwright.store.outcomes import Outcome
from bandwright.store.policies import as_json
from bandwright.store.records import Pick, Settings


def outcomes(seed, count, scale):
    """b is taken 4 times in 5 and pays with chance 0.6; the baseline a pays with chance 0.3."""
    luck, settings = np.random.default_rng(seed), Settings(floor=0.4)
    for number in range(1, count + 1):
        action, chance, pays = ("b", 0.8, 0.6) if luck.random() < 0.8 else ("a", 0.2, 0.3)
        picks = [Pick(action, chance, "a", ("a", "b"), [1], 0.4)]
        reward = [float(scale) if luck.random() < pays else None]
        yield Outcome(number, 7.0 * number, "", 1, "{}", None, picks, settings, True, reward)


@pytest.mark.parametrize("scale", [1, 500, -5])
def test_the_lift_interval_holds_at_every_look_on_any_scale(scale):
    truth, missed = scale * 0.8 * (0.6 - 0.3), 0
    for seed in range(10):
        summary, found, looks = Summary(), list(outcomes(seed, 3000, scale)), []
        for start in range(0, 3000, 300):
            summary.take(found[start : start + 300])
            looks.append(summary.current_lift().interval)
        missed += any(not low <= truth <= high for low, high in looks)
        assert looks[-1][0] * looks[-1][1] > 0
    assert missed <= 1


def test_a_stored_summary_goes_on_exactly_and_stays_small():
    found, whole, first = list(outcomes(0, 2000, 1)), Summary(), Summary()
    whole.take(found)
    first.take(found[:900])
    (resumed := read_summary(as_json(first))).take(found[500:])
    assert resumed == whole
    assert len(whole.periods) <= MOST_PERIODS
    assert sum(one.picks for one in whole.periods.values()) == 2000
