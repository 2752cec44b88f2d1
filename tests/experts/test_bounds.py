"""Each theorem's bound, on sequences that are chosen to hurt."""

import collections
import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from bandwright import experts

T, N = 2000, 6


def punish_the_favourite(round, point):
    return (point.argsort().argsort() >= len(point) / 2).astype(float)


def sequences():
    random = np.random.default_rng(0)
    seesaw = np.ones((T, N))
    seesaw[::2, 0] = seesaw[1::2, 1] = 0.0
    seesaw[0, 0] = 0.5  # which makes the leader wrong in every round
    late = np.ones((T, N))
    late[: T // 3, 0] = late[T // 3 :, 1] = 0.0
    coins = random.integers(0, 2, (T, N)).astype(float)
    return {"coins": coins, "seesaw": seesaw, "late": late, "adaptive": punish_the_favourite}


def play(player, sequence):
    """The play, and the losses that it met."""
    if not callable(sequence):
        return player.run(sequence), sequence
    played = player.run(sequence, rounds=T)
    return played, np.array([sequence(*pair) for pair in enumerate(played.points)])


hostile = pytest.mark.parametrize("sequence", sequences().values(), ids=sequences())
ADAHEDGE = math.sqrt(T * math.log(N)) + 4 / 3 * math.log(N) + 2


@hostile
@pytest.mark.parametrize(
    ("make", "theorem"),
    [
        (lambda: experts.Hedge(N), ADAHEDGE),
        (lambda: experts.ExponentiatedGradient(N), ADAHEDGE),
        (
            lambda: experts.Hedge(N, rate=math.sqrt(8 * math.log(N) / T)),
            math.sqrt(T * math.log(N) / 2),
        ),
        (lambda: experts.RegretMatching(N), math.sqrt(N * T)),
        (lambda: experts.GradientDescent(experts.Simplex(N)), 2 * math.sqrt(N * T / 4)),
        (lambda: experts.GradientDescent(experts.Simplex(N), rate=1), (1 + N / 4) * math.sqrt(T)),
    ],
)
def test_regret_stays_under_the_reported_bound_and_that_under_the_theorem(make, theorem, sequence):
    played, losses = play(make(), sequence)
    regret = (played.points * losses).sum() - losses.sum(axis=0).min()
    assert played.report.regret == pytest.approx(regret, abs=1e-8)
    assert regret <= played.report.bound <= theorem


def test_hedges_regret_grows_as_the_root_of_time_where_gaps_shrink_so():
    random, horizons, regrets = np.random.default_rng(1), [400, 1600, 6400], []
    for horizon in horizons:
        means = 0.5 + (np.arange(N) > 0) / math.sqrt(horizon)
        runs = (experts.Hedge(N).run(random.random((horizon, N)) < means) for _ in range(40))
        regrets.append(np.mean([(run.points @ (means - 0.5)).sum() for run in runs]))
    assert np.polyfit(np.log(horizons), np.log(regrets), 1)[0] == pytest.approx(0.5, abs=0.1)


def test_hedges_regret_stops_growing_behind_a_clear_leader():
    losses = np.random.default_rng(2).random((20_000, N)) + 0.2 * np.arange(N)
    hedge = experts.Hedge(N)
    early = hedge.run(losses[:2000]).report.regret
    assert hedge.run(losses[2000:]).report.regret == pytest.approx(early, abs=0.01)


@hostile
def test_weighted_majority_errs_no_more_than_its_theorem_allows(sequence):
    played, losses = play(experts.WeightedMajority(N, beta=0.9, seed=1), sequence)
    allowed = (losses.sum(axis=0).min() * math.log(1 / 0.9) + math.log(N)) / (1 - 0.9)
    assert played.report.loss <= allowed
    drawn = losses[np.arange(T), played.choices].sum()
    assert drawn == pytest.approx(played.report.loss, abs=2 * math.sqrt(T))


def test_fixed_share_is_judged_against_the_best_sequence_by_brute_force():
    losses = np.random.default_rng(3).random((7, 3))
    paths = (p for p in itertools.product(range(3), repeat=7) if np.count_nonzero(np.diff(p)) <= 2)
    best = min(losses[np.arange(7), path].sum() for path in paths)
    assert experts.FixedShare(3, switches=2).run(losses).report.best_loss == pytest.approx(best)


@hostile
def test_fixed_share_stays_under_its_bounds(sequence):
    report = play(experts.FixedShare(N, switches=4), sequence)[0].report
    assert report.regret <= report.bound <= 1.5 * math.sqrt(5 * T * math.log(N * T))
    share = 4 / (T - 1)
    length = 5 * math.log(N) - 4 * math.log(share) - (T - 5) * math.log1p(-share)
    tuned = experts.FixedShare(N, switches=4, share=share, rate=math.sqrt(8 * length / T))
    assert play(tuned, sequence)[0].report.regret <= math.sqrt(T * length / 2)


def test_fixed_share_follows_a_best_expert_that_changes():
    best = np.repeat([0, 3, 1, 3], T // 4)
    losses = np.random.default_rng(4).random((T, N)) < 0.6 - 0.4 * np.eye(N)[best]
    shared, plain = (kind(N).run(losses).report for kind in (experts.FixedShare, experts.Hedge))
    assert shared.loss < 0.25 * T < 0.35 * T < plain.loss


def test_a_portfolio_follows_the_published_update_and_nears_the_best_rebalancing():
    relatives = np.exp(np.random.default_rng(5).normal(0, 0.2, (500, 4)))
    shares, wealth = np.full(4, 0.25), 1.0
    for day in relatives:
        wealth, shares = wealth * (shares @ day), shares * np.exp(0.05 * day / (shares @ day))
        shares /= shares.sum()
    fixed = experts.Portfolio(4, rate=0.05)
    assert fixed.run(relatives).report.best == relatives.prod(axis=0).argmax()
    assert fixed.report().regret == pytest.approx(math.log(relatives.prod(axis=0).max() / wealth))
    assert fixed.wealth == pytest.approx(wealth, rel=1e-10)
    best = minimize(lambda x: -np.log(relatives @ (x**2 / (x @ x))).sum(), np.ones(4)).fun
    report = experts.Portfolio(4).run(relatives).report
    assert report.loss - best <= report.bound < math.sqrt(500 * math.log(4))
    calm = relatives**0.1
    assert experts.Portfolio(4).run(calm).report.loss < -np.log(calm.mean(axis=1)).sum() + 0.01


def nearest_in_ball(point):
    return point / max(1.0, np.linalg.norm(point))


@pytest.mark.parametrize(
    "region",
    [
        experts.Ball([0, 0, 0]),
        experts.Box([-1, -1, -1], 1),
        experts.Region(nearest_in_ball, [0, 0, 0], diameter=2),
    ],
    ids=repr,
)
def test_gradient_descent_tracks_a_drifting_optimum(region):
    angles = np.linspace(0, 6, T)
    optima = 0.5 * np.column_stack([np.cos(angles), np.sin(angles), np.ones(T)])
    played = experts.GradientDescent(region).run(lambda t, x: np.sign(x - optima[t]), rounds=T)
    drift = np.linalg.norm(np.diff(optima, axis=0), axis=1).sum()
    assert abs(played.points - optima).sum() <= (region.diameter + drift) * math.sqrt(2 * 3 * T)
    assert played.report.regret <= played.report.bound


@hostile
def test_internal_regret_stays_under_its_bound(sequence):
    played, losses = play(experts.RegretMatching(N, internal=True), sequence)
    swapped = played.points.T @ losses
    regrets = swapped.diagonal()[:, None] - swapped
    assert played.report.regret == pytest.approx(regrets[played.report.best])
    assert played.report.regret == pytest.approx(regrets.max())
    assert regrets.max() <= played.report.bound <= math.sqrt(N * T)


@hostile
def test_the_perturbed_leaders_mean_regret_stays_under_its_bound(sequence):
    def cheapest(costs):
        return np.arange(N) == costs.argmin()

    leaders = (
        experts.PerturbedLeader(cheapest, dimensions=N, diameter=2, seed=s) for s in range(3)
    )
    if callable(sequence):  # it may see past draws, but not this round's
        past = collections.deque([np.zeros(N)])
        sequence = lambda round, point: past.append(point) or past.popleft()  # noqa: E731
    rounds = T if callable(sequence) else None
    reports = [leader.run(sequence, rounds).report for leader in leaders]
    regret = np.mean([report.regret for report in reports])
    assert regret <= min(report.bound for report in reports)
    assert regret <= 2 * math.sqrt(2 * N * T)  # Kalai and Vempala's, with the best noise


SHAPLEY = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])


def test_internal_regret_play_nears_a_correlated_equilibrium_of_shapleys_game():
    players = [experts.RegretMatching(3, internal=True, seed=seed) for seed in (1, 2)]
    found = experts.play_game(*players, SHAPLEY, SHAPLEY.T, rounds=100_000)
    gaps = [
        (joint * (payoffs[list(swap)] - payoffs)).sum()
        for joint, payoffs in ((found.joint, SHAPLEY), (found.joint.T, SHAPLEY))
        for swap in itertools.product(range(3), repeat=3)
    ]
    assert found.correlated_gap == pytest.approx(max(gaps))
    assert found.coarse_gap <= found.correlated_gap < 0.01
    assert players[0].rounds == 100_000


def test_zero_sum_play_finds_the_games_value():
    payoffs = np.array([[3, -1, 0], [-2, 4, 5]])  # by hand: rows 0.6 and 0.4, for a value of 1
    players = (experts.RegretMatching(n, internal=True, seed=n) for n in (2, 3))
    found = experts.play_game(*players, payoffs, rounds=100_000)
    assert found.payoffs == pytest.approx((1.0, -1.0), abs=0.05)
    assert found.joint.sum(axis=1) == pytest.approx([0.6, 0.4], abs=0.02)


def test_approachability_drives_every_regret_to_zero():
    losses = np.random.default_rng(6).random((4, 5))
    regrets = losses[:, :, None] - losses.T[None]
    player = experts.Approachability(regrets, experts.Box(-np.inf, np.zeros(4)))
    report = player.run(lambda round, point: (point @ losses).argmax(), rounds=T).report
    assert report.distance == pytest.approx(np.linalg.norm(report.mean.clip(0)))
    assert report.distance <= report.bound <= 4 / math.sqrt(T)


@pytest.mark.parametrize("seed", range(30))
def test_a_half_line_is_approachable_just_up_to_the_games_value(seed):
    random = np.random.default_rng(seed)
    actions, replies = random.integers(1, 9, 2)
    losses = random.integers(0, 2 + seed, (actions, replies))  # with many ties
    value = linprog(
        np.eye(actions + 1)[-1],
        np.column_stack([losses.T, -np.ones(replies)]),
        np.zeros(replies),
        [[1] * actions + [0]],
        [1],
    ).fun
    for limit in (value, value - 0.05):
        player = experts.Approachability(losses[:, :, None], experts.Box([-np.inf], limit))
        report = player.run(lambda round, point: (point @ losses).argmax(), rounds=20).report
        assert report.approachable == (limit == value)
        assert report.bound is None or report.distance <= report.bound + 1e-12
