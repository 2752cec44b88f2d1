import numpy as np
import pytest

import bandwright as bw
from bandwright.learners import cover_tree
from bandwright.learners.cover_tree import CHILD, COVER, NONE, SIBLING

CLOUDS = {
    "line": lambda random, n: random.normal(size=(n, 1)),
    "wide": lambda random, n: random.normal(size=(n, 20)),
    "many scales": lambda random, n: (
        random.normal(size=(n, 3)) * 10 ** random.uniform(-6, 1, (n, 1))
    ),
    "ties and twins": lambda random, n: random.integers(3, size=(n, 3)).astype(float),
}


def planted(points, k):
    trees = cover_tree.new_trees(2, *points.shape, k)
    trees.points[:, : points.shape[1]] = points
    for node in range(len(points)):
        cover_tree.insert(trees, node % 2, node, node)
    return trees


@pytest.mark.parametrize("k", [1, 7, 400])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_the_search_finds_what_brute_force_does(cloud, k):
    points = np.float32(CLOUDS[cloud](np.random.default_rng(k), 660))
    trees, odd = planted(points[:600], k), np.arange(1, 600, 2)
    for query in points[590:]:
        trees.scratch_query[: len(query)] = query
        count, distances = cover_tree.search(trees, 1), np.linalg.norm(points - query, axis=1)
        wanted = odd[np.lexsort((-odd, distances[odd]))][:k]
        assert distances[trees.scratch_found[:count]] == pytest.approx(
            distances[wanted], rel=1e-5, abs=0
        )
        assert cloud != "ties and twins" or trees.scratch_found[:count].tolist() == wanted.tolist()


def test_levels_fall_and_siblings_of_a_level_lie_apart():
    points = np.float32(CLOUDS["many scales"](np.random.default_rng(0), 600))
    trees, pairs = planted(points, 1), 0
    for parent in range(600):
        children, child = [], trees.links[parent, CHILD]
        while child != NONE:
            cover = trees.radii[child, COVER]
            assert cover < np.linalg.norm(points[child] - points[parent]) <= cover * cover_tree.BASE
            assert parent in trees.roots or cover < trees.radii[parent, COVER]
            for other in (one for one in children if trees.radii[one, COVER] == cover):
                assert np.linalg.norm(points[child] - points[other]) > cover
                pairs += 1
            children, child = [*children, child], trees.links[child, SIBLING]
    assert pairs > 100


def uniformly(learner, actions=("a", "b")):
    return bw.Policy(bw.Regression(learner), bw.EpsilonGreedy(1.0), actions=list(actions), seed=1)


@pytest.mark.parametrize("rounds", [100, 128, 200, 700])
def test_estimates_match_brute_force_as_scales_move_and_old_rows_go(rounds):
    random, policy = np.random.default_rng(0), uniformly(bw.Neighbours(k=5, capacity=160))
    rows = random.normal(size=(rounds, 2)) * [1, 1e-3] + [1.7e9, 1]
    rows[:, 1] = 1 + (rows[:, 1] - 1) * np.arange(1, rounds + 1)  # its spread keeps growing
    run = bw.simulate(policy, rows, rewards=random.normal(size=(rounds, 2)))
    renewed = 1 << (rounds.bit_length() - 1)
    sizes = rows[renewed // 2 : renewed].std(axis=0)  # the scaler measures the newest half
    oldest = max(0, (rounds - 161) // 20 * 20 + 20)
    kept = np.flatnonzero((np.arange(rounds) >= oldest) & np.equal(list(run.actions), "a"))
    for query in (rows[-20:] + rows[-21:-1]) / 2:
        distances = np.linalg.norm((rows[kept] - query) / sizes, axis=1)
        near = np.argsort(distances)[:5]
        weights = 1 / (0.1 + (distances[near] / distances[near[-1]]) ** 2)
        wanted = np.average(run.rewards[kept[near]], weights=weights)
        assert policy.expected_rewards(query)["a"] == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("learner", [bw.Neighbours(), bw.Network()], ids=repr)
class TestBoth:
    @pytest.mark.parametrize(("scale", "offset"), [(1, 0), (500, -1e4), (1e-6, 0)])
    def test_they_learn_a_curve_in_any_units(self, learner, scale, offset):
        x = np.random.default_rng(0).uniform(-2, 2, (5200, 2))
        truth = np.column_stack([x[:, 0] * x[:, 1], np.sin(2 * x[:, 0])])
        policy, rows = uniformly(learner), x * [1e6, 1e-3] + [0, 7]
        bw.simulate(policy, rows[:5000], rewards=truth[:5000] * scale + offset)
        found = np.array([list(policy.expected_rewards(row).values()) for row in rows[5000:]])
        errors = (found - offset) / scale - truth[5000:]
        assert np.all(errors.std(axis=0) < 0.2 * truth.std(axis=0))  # a line leaves 0.95 or more
        assert np.abs(errors.mean(axis=0)).max() < 0.05

    @pytest.mark.parametrize("pays", [(-5, -1), (20, 300)])
    def test_rewards_are_not_binary(self, learner, pays):
        policy = uniformly(learner)
        bw.simulate(policy, [{}] * 500, rewards=np.tile(pays, (500, 1)))
        assert list(policy.expected_rewards({}).values()) == pytest.approx(pays, rel=0.05)

    def test_they_read_words_beyond_their_width(self, learner):
        random, policy = np.random.default_rng(0), uniformly(learner)
        bw.simulate(policy, [{"early": f"w{i}"} for i in range(600)], rewards=np.zeros((600, 2)))
        words = random.choice(["refund", "praise"], 1000)
        pays = np.column_stack([words == "refund", words == "praise"])
        bw.simulate(policy, [{"text": str(word)} for word in words], rewards=pays)
        assert policy.expected_rewards({"text": "refund"}) == pytest.approx(
            {"a": 1, "b": 0}, abs=0.1
        )


def test_the_networks_step_follows_the_gradient_of_its_loss():
    policy = uniformly(bw.Network(units=16, replay=0), ["a"])
    x = np.random.default_rng(0).normal(size=(300, 3))
    bw.simulate(policy, x, rewards=x[:, :1] * x[:, 1:2])
    net = policy._player.engine.machine.model.learner
    for weights in (net.first.weights[:4], net.second.weights, net.heads[:1]):
        slopes, before = np.zeros(weights.shape), weights.copy()
        base = policy.expected_rewards(x[0])["a"]
        for place in np.ndindex(weights.shape):
            weights[place] += 1e-3
            slopes[place] = policy.expected_rewards(x[0])["a"] - base
            weights[place] = before[place]
        policy.learn(policy.decide(x[0]), base + 1.0)
        moved = [(s, m) for s, m in zip(slopes, weights - before, strict=True) if s.any()]
        assert moved
        for slope, move in moved:  # each input has its own step size
            assert slope @ move > 0.99 * np.linalg.norm(slope) * np.linalg.norm(move) > 0
