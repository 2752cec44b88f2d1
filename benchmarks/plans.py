"""The figures of docs/multistep.md: `python benchmarks/plans.py lake`, or `control`."""

import itertools
import sys
import time

import gymnasium as gym
import numpy as np

from bandwright import multistep

ALGORITHMS = multistep.psdp, multistep.cpi


def exact_value(env, plan):
    """By dynamic programming on the environment's own table, which the plan never saw."""
    table, values = env.unwrapped.P, np.zeros(env.observation_space.n)
    for step in reversed(range(plan.horizon)):
        each = [
            [
                sum(p * (r + values[to] * (not over)) for p, to, r, over in row)
                for row in rows.values()
            ]
            for rows in table.values()
        ]
        values = (np.array([plan.distribution(state, step) for state in table]) * each).sum(axis=1)
    return env.unwrapped.initial_state_distrib @ values


def lake(seeds=5):
    env = gym.make("FrozenLake-v1", is_slippery=True)
    for algorithm in ALGORITHMS:
        plans = (algorithm(env, seed=seed).plan for seed in range(int(seeds)))
        print(algorithm.__name__, [f"{exact_value(env, plan):.4f}" for plan in plans], flush=True)


def control(horizon=200, transitions=100_000):
    torques = {"Pendulum-v1": np.array([[-2.0], [0.0], [2.0]], np.float32)}
    names = "CartPole-v1", "Acrobot-v1", "MountainCar-v0", "Pendulum-v1"
    for name, algorithm in itertools.product(names, ALGORITHMS):
        env, start = gym.make(name, max_episode_steps=int(horizon)), time.process_time()
        result = algorithm(env, transitions=int(transitions), actions=torques.get(name), seed=0)
        (low, high), seconds = result.value.interval, time.process_time() - start
        found = f"{result.value.mean:.0f} ({low:.0f} to {high:.0f}) in {seconds:.0f} s"
        print(name, algorithm.__name__, found, flush=True)


if __name__ == "__main__":
    {"lake": lake, "control": control}[sys.argv[1]](*sys.argv[2:])
