"""What holds for every player, and the oracles against independent answers."""

import copy
import functools
import pickle
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

import bandwright as bw
from bandwright import experts

EDGES = [("a", "b"), ("b", "c"), ("a", "c"), ("c", "a")]
LOSSES = np.random.default_rng(0).random((60, 4)) + 0.5


def two_cheapest(costs):
    return costs.argsort().argsort() < 2


PLAYERS = {
    "Hedge": lambda: experts.Hedge(4, seed=1),
    "FixedShare": lambda: experts.FixedShare(4, seed=1),
    "WeightedMajority": lambda: experts.WeightedMajority(4, seed=1),
    "ExponentiatedGradient": lambda: experts.ExponentiatedGradient(4, seed=1),
    "external": lambda: experts.RegretMatching(4, seed=1),
    "internal": lambda: experts.RegretMatching(4, internal=True, seed=1),
    "simplex": lambda: experts.GradientDescent(experts.Simplex(4)),
    "box": lambda: experts.GradientDescent(experts.Box(-9, [1, 2, 3, 4])),
    "ball": lambda: experts.GradientDescent(experts.Ball([1, 2, 3, 4], 2)),
    "region": lambda: experts.GradientDescent(experts.Region(np.ones_like, np.ones(4), 1)),
    "routes": lambda: experts.PerturbedLeader(experts.ShortestPath(EDGES, "a", "c"), seed=1),
    "trees": lambda: experts.PerturbedLeader(experts.SearchTree("wxyz"), seed=1),
    "optimiser": lambda: experts.PerturbedLeader(two_cheapest, dimensions=4, seed=1),
    "Portfolio": lambda: experts.Portfolio(4),
}
every = pytest.mark.parametrize("make", PLAYERS.values(), ids=PLAYERS)


@every
def test_steps_pieces_copies_and_files_all_play_as_one_run_does(make, tmp_path):
    whole, stepped = make().run(LOSSES), make()
    for row, point, loss in zip(LOSSES[:30], whole.points, whole.losses, strict=False):
        stepped.report()
        assert stepped.point().tolist() == point.tolist()
        assert stepped.update(row.tolist()) == loss
    stepped.save(tmp_path / "half")
    twins = copy.copy(stepped), copy.deepcopy(stepped), pickle.loads(pickle.dumps(stepped))
    for player in (stepped, *twins, make().restore(tmp_path / "half")):
        rest = player.run(np.asfortranarray(LOSSES[30:]))
        assert rest.points.tolist() == whole.points[30:].tolist()
        assert rest.report.regret == whole.report.regret
        assert whole.choices is None or rest.choices.tolist() == whole.choices[30:].tolist()


@every
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200, None])
def test_a_refused_call_names_the_place_and_changes_nothing(make, bad):
    player = make()
    with pytest.raises(bw.InputError, match=r"row 1, column 2 \(counting from 0\)"):
        player.run([[1, 1, 2, 3], [1, 1, bad, 1]])
    with pytest.raises(bw.InputError, match="item 3"):
        player.update([1, 2, 3, bad])
    for shapeless in (1.0, [1.0], "1234", ["1", "2", "3", "4"], LOSSES, {1: 1}):
        with pytest.raises(bw.InputError, match="must"):
            player.update(shapeless)
    assert player.run([]).report.rounds == 0
    assert player.run(LOSSES).points.tolist() == make().run(LOSSES).points.tolist()


@pytest.mark.parametrize("name", [name for name in PLAYERS if name != "Portfolio"])
@pytest.mark.parametrize("scale", [2.0**-80, 2.0**80])
def test_the_scale_of_losses_changes_nothing(name, scale):
    usual, scaled = (PLAYERS[name]().run(losses).points for losses in (LOSSES, LOSSES * scale))
    assert scaled == pytest.approx(usual)


@pytest.mark.parametrize("name", ["Hedge", "FixedShare", "external", "internal", "simplex"])
def test_what_all_experts_lose_alike_changes_nothing(name):
    offsets = np.random.default_rng(1).normal(0, 1000, (60, 1))
    usual, moved = (PLAYERS[name]().run(losses).points for losses in (LOSSES, LOSSES + offsets))
    assert moved == pytest.approx(usual, abs=1e-6)


@pytest.mark.parametrize("name", ["Hedge", "FixedShare", "external", "internal", "simplex"])
@given(st.lists(st.lists(st.floats(-1e30, 1e30), min_size=4, max_size=4), max_size=12))
def test_any_losses_leave_a_distribution_and_a_true_bound(name, rows):
    player = PLAYERS[name]()
    report, point = player.run(rows).report, player.point()
    assert point.min() >= 0
    assert point.sum() == pytest.approx(1)
    assert report.regret <= report.bound + 1e-9 * np.abs(rows).sum() + 1e-100


def test_draws_follow_the_distribution_and_stay_until_the_round_ends():
    hedge = experts.Hedge(2, rate=np.log(3), seed=1)
    hedge.update([1, 0])
    assert len({hedge.choose() for _ in range(50)}) == 1
    assert hedge.run(np.zeros((20_000, 2))).choices.mean() == pytest.approx(0.75, abs=0.01)


def test_threads_lose_no_update():
    hedge = experts.Hedge(2)
    threads = [
        threading.Thread(target=lambda: [hedge.update([1, 2]) for _ in range(1000)])
        for _ in range(8)
    ]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert (hedge.rounds, hedge.report().best_loss) == (8000, 8000)


def test_a_file_of_another_player_is_refused(tmp_path):
    experts.Hedge(4, rate=0.5).save(tmp_path / "hedge")
    with pytest.raises(bw.PolicyFileError, match=r"holds Hedge\(n_experts=4, rate=0.5\)"):
        experts.Hedge(4).restore(tmp_path / "hedge")
    PLAYERS["routes"]().save(tmp_path / "routes")
    with pytest.raises(bw.PolicyFileError, match="built on other data"):
        experts.PerturbedLeader(experts.ShortestPath(EDGES[::-1], "a", "c")).restore(
            tmp_path / "routes"
        )


def test_weighted_majority_takes_any_labels_one_at_a_time_or_all_at_once():
    advice, outcomes = [["up", 1, "down"], [1, 1, "1"]] * 20, [1, 1] * 20
    stepped, guesses = experts.WeightedMajority(3, beta=0.5, seed=2), []
    for row, outcome in zip(advice, outcomes, strict=True):
        guesses.append(stepped.predict(row))
        stepped.learn(row, outcome)
    predictions, played = experts.WeightedMajority(3, beta=0.5, seed=2).follow(advice, outcomes)
    assert predictions.tolist() == guesses
    assert played.points[2] == pytest.approx([2 / 7, 4 / 7, 1 / 7])
    with pytest.raises(bw.InputError, match="is missing"):
        stepped.learn(advice[0], None)


def test_a_users_function_that_fails_loses_nothing():
    answers = iter([[1, 0], [np.nan, 0], [0, 1], [0, 1]])
    leader = experts.PerturbedLeader(lambda costs: next(answers), dimensions=2)
    leader.update([5, 1])
    with pytest.raises(bw.InputError, match="Your function's result must hold finite"):
        leader.update([5, 1])
    assert (leader.report().regret, leader.rounds) == (4, 1)


@given(st.lists(st.floats(-50, 50), min_size=1, max_size=9))
def test_the_projection_on_the_simplex_is_the_one_found_by_sorting(gradient):
    descent = experts.GradientDescent(experts.Simplex(len(gradient)), rate=1)
    descent.update(gradient)
    wish = -np.array(gradient)
    level = ((np.sort(wish)[::-1].cumsum() - 1) / np.arange(1, len(wish) + 1)).max()
    assert descent.point() == pytest.approx((wish - level).clip(0), abs=1e-9)


def test_a_users_projection_plays_and_reports_as_the_built_in_one():
    own = experts.Region(lambda x: x.clip(0, 1), np.full(4, 0.5), diameter=2)
    regions = own, experts.Box(np.zeros(4), 1)
    theirs, ours = (experts.GradientDescent(region).run(LOSSES - 1) for region in regions)
    assert theirs.points.tolist() == ours.points.tolist()
    assert theirs.report.regret == pytest.approx(ours.report.regret)


def test_a_step_on_the_ball_by_hand():
    descent = experts.GradientDescent(experts.Ball([1, 1], 5), rate=2)
    descent.update([3, 4])
    assert descent.point() == pytest.approx([-2, -3])
    assert descent.report().best_loss == pytest.approx(-18)


@pytest.mark.parametrize("seed", range(20))
def test_the_best_route_is_scipys(seed):
    random = np.random.default_rng(seed)
    ring = [(node, (node + 1) % 30) for node in range(30)]
    edges = np.vstack([ring, random.integers(0, 30, (80, 2))])  # with loops and twins
    costs, matrix = random.integers(1, 9, 110), np.full((30, 30), np.inf)
    np.minimum.at(matrix, tuple(edges.T), costs)
    roads = experts.ShortestPath(edges, 3, 2)
    report = experts.PerturbedLeader(roads).run([costs]).report
    route = roads.route(report.best)
    assert report.best_loss == dijkstra(matrix, indices=3)[2] == matrix[route[:-1], route[1:]].sum()


def test_the_leader_nears_the_best_of_a_hundred_billion_routes():
    nodes = [(x, y) for x in range(21) for y in range(21)]
    edges = [((x, y), to) for x, y in nodes for to in ((x + 1, y), (x, y + 1)) if max(to) < 21]
    random = np.random.default_rng(2)
    costs = random.uniform(1, 9, len(edges)) + random.exponential(1, (3000, len(edges)))
    played = experts.PerturbedLeader(experts.ShortestPath(edges, (0, 0), (20, 20)), seed=1).run(
        costs
    )
    assert played.losses[-500:].mean() < 1.02 * played.report.best_loss / 3000


@pytest.mark.parametrize("seed", range(20))
def test_the_best_search_tree_is_that_of_trying_every_root(seed):
    counts = np.random.default_rng(seed).integers(0, 2 + seed, 9)

    @functools.cache
    def least(first, end):
        splits = (least(first, root) + least(root + 1, end) for root in range(first, end))
        return counts[first:end].sum() + min(splits, default=0)

    def depths(tree, depth=1):
        return [*depths(tree[0], depth + 1), depth, *depths(tree[2], depth + 1)] if tree else []

    trees = experts.SearchTree(range(9))
    report = experts.PerturbedLeader(trees).run([counts]).report
    assert report.best_loss == least(0, 9) == counts @ depths(trees.tree(report.best))


def test_steady_noise_seldom_changes_the_tree():
    trees = experts.SearchTree(range(12))
    lookups = trees.lookups(np.random.default_rng(3).zipf(1.5, 3000) % 12)
    changes = []
    for steady in (True, False):
        played = experts.PerturbedLeader(trees, steady=steady, seed=1).run(lookups)
        assert played.report.regret < 0.03 * played.report.best_loss
        changes.append(np.diff(played.points, axis=0).any(axis=1).sum())
    assert 3 * changes[0] < changes[1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: experts.Hedge(0), "n_experts must be a whole number from 1"),
        (lambda: experts.Hedge(2, rate=0), "rate must be a number from"),
        (lambda: experts.Hedge(2).run(lambda t, x: x), "rounds must be a whole number"),
        (lambda: experts.FixedShare(2, share=1.5), "share must be"),
        (lambda: experts.Portfolio(2).update([1, -0.01]), "price relatives, item 1"),
        (lambda: experts.Box([0, 1], [1, 0]), "low must be at most high"),
        (lambda: experts.Box([0, 1], [1, 1, 1]), "of one length"),
        (lambda: experts.GradientDescent(experts.Box([0], np.inf)), "Give rate="),
        (lambda: experts.GradientDescent(3), "Give a Simplex"),
        (lambda: experts.ShortestPath(EDGES, "a", "z"), "No route leads from 'a' to 'z'"),
        (lambda: experts.ShortestPath([], "a", "z"), "No route leads"),
        (lambda: experts.ShortestPath([(1, 2, 3)], 1, 2), "pairs of nodes"),
        (lambda: PLAYERS["routes"]().update([1, -1, 1, 1]), "not a number from 0"),
        (lambda: experts.SearchTree("ab").lookups("c"), "'c' is not one of"),
        (lambda: experts.PerturbedLeader(two_cheapest), "dimensions must be"),
        (lambda: experts.Approachability([[[1]]], experts.Box([0], 1)).run([0, 1]), "item 1"),
        (lambda: experts.play_game(*[experts.Hedge(1)] * 2, [[1]], rounds=1), "share a seed"),
    ],
)
def test_refusals_name_the_cause(call, words):
    with pytest.raises(bw.InputError, match=words):
        call()
