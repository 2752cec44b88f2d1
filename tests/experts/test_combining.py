import datetime
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bandwright as bw
from bandwright import experts

T = 1500


def world(seed=0, rounds=T):
    """Outcomes, and the errors of four forecasts."""
    random = np.random.default_rng(seed)
    return 100 + random.normal(size=rounds).cumsum(), random.normal(size=(rounds, 4)) * [1, 1, 2, 3]


def test_a_fixed_rate_gives_rivers_forecasts():
    from river import base, ensemble

    class Column(base.Regressor):
        def __init__(self, place):
            self.place = place

        def learn_one(self, x, y):
            pass

        def predict_one(self, x):
            return x[self.place]

    outcomes, errors = world(rounds=50)
    theirs, wanted = ensemble.EWARegressor(map(Column, range(4)), learning_rate=0.05), []
    for row, outcome in zip(outcomes[:, None] + errors, outcomes, strict=True):
        wanted.append(theirs.predict_one(row))
        theirs.learn_one(row, outcome)
    ours = experts.Combiner(4, method="hedge", rate=0.05).run(outcomes[:, None] + errors, outcomes)
    assert ours.forecasts[1:] == pytest.approx(wanted[1:])  # River's first weights sum to 4


@pytest.mark.parametrize("method", ["auto", "hedge", "gradient", "share"])
@pytest.mark.parametrize("loss", ["squared", "absolute", 0.9])
def test_regret_stays_under_the_bound_when_outcomes_flee_the_forecast(method, loss):
    combiner = experts.Combiner(3, loss=loss, method=method)
    for row in np.random.default_rng(1).random((T, 3)):
        combiner.update(row, combiner.predict(row) < 0.5)
    report = combiner.report()
    assert report.regret <= report.bound < 4 * math.sqrt(T * math.log(3 * T))


def test_steps_and_reads_make_the_same_forecasts_as_a_run():
    outcomes, errors = world(rounds=200)
    forecasts = np.where(np.random.default_rng(2).random((200, 4)) < 0.3, np.nan, errors)
    forecasts[7], outcomes[9] = np.nan, np.nan
    whole, stepped = experts.Combiner(4).run(forecasts, outcomes - 100), experts.Combiner(4)
    for at, row in enumerate(forecasts):
        stepped.predict([None, 1, 2, None])
        np.testing.assert_array_equal(stepped.predict(row), whole.forecasts[at])
        np.testing.assert_array_equal(stepped.weights(row), whole.weights[at])
        stepped.update(row, outcomes[at] - 100)
    assert stepped.report() == whole.report
    assert not whole.weights[np.isnan(forecasts)].any()
    assert whole.report.rounds == np.isfinite(whole.losses).sum() <= 198


def drifting(errors):
    return errors / errors.std(axis=0) * np.where(np.repeat(np.eye(4), T // 4, axis=0), 0.5, 3)


def with_outliers(errors):
    errors[[100, 400], 0] = 1e5
    return errors


@pytest.mark.parametrize(
    ("spoil", "reachable"),
    [
        (lambda errors: errors, 1 / (2 + 1 / 4 + 1 / 9)),  # weights by precision
        (lambda errors: errors + np.array([-3, 3, 9, 9]), 0.5),
        (lambda errors: errors + np.array([0, 0, 0, 1e4]), 1 / (2 + 1 / 4)),
        (drifting, 0.25),
        (with_outliers, 0.5),
    ],
)
def test_the_default_nears_the_best_average_on_awkward_forecasts(spoil, reachable):
    outcomes, errors = world()
    losses = experts.Combiner(4).run(outcomes[:, None] + spoil(errors), outcomes).losses
    assert losses[500:].mean() < 1.5 * reachable


def test_a_quantile_loss_finds_that_quantile():
    outcomes = np.random.default_rng(3).random(4000)
    combiner = experts.Combiner(2, loss=0.9)
    assert combiner.run([[0, 1]] * 4000, outcomes).forecasts[-500:].mean() == pytest.approx(
        0.9, 0.04
    )


def frame(rounds=60):
    outcomes, errors = world(rounds=rounds)
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(day // 3) for day in range(rounds)]
    columns = dict(zip("abcd", (outcomes[:, None] + errors).T, strict=True))
    return pl.DataFrame(
        {"day": days, "shop": ["x", "y", "z"] * (rounds // 3), **columns, "y": outcomes}
    )


@pytest.mark.parametrize("ahead", [1, 2, 5])
def test_no_row_learns_from_an_outcome_that_came_too_late(ahead):
    table = frame()
    changed = table.with_columns(table["y"] + pl.Series((np.arange(60) // 3 == 8) * 5))
    usual, other = (
        experts.combine(t, "y", ahead=ahead).table["combined"] for t in (table, changed)
    )
    assert (usual != other).arg_max() == 3 * (8 + ahead)


@pytest.mark.parametrize(
    "time",
    [
        pl.col("day"),
        pl.col("day").dt.strftime("%Y-W%j").str.replace("W0", "W"),
        pl.col("day").dt.strftime("%Y-%m-%dT10:00:00+02:00"),
        pl.int_range(20) + 1990,
    ],
)
def test_a_table_with_the_newest_row_first_gives_the_same_forecasts(time):
    table = frame()[::3].with_columns(day=time)
    usual, backwards = (experts.combine(one, "y") for one in (table, table.reverse()))
    assert backwards.table.reverse().equals(usual.table)
    assert [score.name for score in usual.columns] == list("abcd")
    assert usual.notes == ["Took 'day' as the time.", "Left out 'shop': no forecasts there."]


def test_scores_by_hand_from_pandas():
    table = pd.DataFrame({"a": [1, 2, None, 4], "b": [3, 4, 6, 8], "y": [2, 2, 5, None]})
    result = experts.combine(table, "y", method="hedge", rate=1)
    last = (4 + 8 * math.exp(-4)) / (1 + math.exp(-4))
    assert result.table["combined"].to_list() == pytest.approx([2, 3, 6, last])
    assert (result.rows, result.mean_loss) == (3, pytest.approx(2 / 3))
    assert [(s.rows, s.mean_loss, s.regret) for s in result.columns] == [(2, 0.5, 0), (3, 2, -4)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"forecasts": ["shop"]}, "column 'shop': 'x' is text"),
        ({"forecasts": ["a", "y"]}, "both --outcome and --forecast"),
        ({"forecasts": ["day"]}, "not numbers"),
        ({"ignore": list("abcd")}, "no other column holds numbers"),
        ({"method": "hedgr"}, "Did you mean 'hedge'"),
        ({"rate": 0.1}, "tunes its own rates"),
        ({"loss": 1.5}, "quantile loss must be"),
        ({"ahead": 0}, "ahead must be"),
    ],
)
def test_refusals_name_the_cause(options, words):
    with pytest.raises(bw.InputError, match=words):
        experts.combine(frame(), "y", **options)
