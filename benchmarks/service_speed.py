"""Decisions a second over HTTP, beside a FastAPI wrapper around Vowpal Wabbit that stores nothing.

    python benchmarks/service_speed.py [--seconds 10] [--repeats 3] [--memory]

It needs wrk. Each call has 20 features and 10 actions, over 32 connections. "With rewards", every
decision gets one, and the rate counts decisions only. The servers take turns, in one run.
"""

import argparse
import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

FEATURES, ACTIONS, CONNECTIONS = 20, 10, 32

# Where rewards flow, a3 pays 1 with a chance of 30%, and the others with 10%.
SCRIPT = """
local bodies, owed, first, last, at = {}, {}, 1, 0, 0
local headers = {["Content-Type"] = "application/json"}
decided, failed = 0, 0
local threads = {}
function setup(thread) table.insert(threads, thread) end
function init(arguments)
  rewarding = arguments[2] == "rewards"
  for line in io.lines(arguments[1]) do
    table.insert(bodies, wrk.format("POST", "/v1/decide", headers, line))
  end
end
function request()
  if first <= last then
    local body = owed[first]
    owed[first], first = nil, first + 1
    return wrk.format("POST", "/v1/reward", headers, body)
  end
  at = at % #bodies + 1
  return bodies[at]
end
function response(status, _, body)
  local id, action = body:match('"event_id":"([^"]+)","action":"([^"]+)"')
  if status ~= 200 then failed = failed + 1 end
  if id then
    decided = decided + 1
    if rewarding then
      local reward = math.random() < (action == "a3" and 0.3 or 0.1) and 1 or 0
      last = last + 1
      owed[last] = '{"event_id":"' .. id .. '","reward":' .. reward .. '}'
    end
  end
end
function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"decided": %d, "failed": %d, "seconds": %f, "p99": %f}',
    threads[1]:get("decided"), threads[1]:get("failed") + errors.timeout + errors.read,
    summary.duration / 1e6, latency:percentile(99) / 1e3))
end
"""


def peer():
    """What one would write around VW. Its handlers are async, which is the faster way."""
    import fastapi
    import pydantic
    import vowpalwabbit

    class Asked(pydantic.BaseModel):
        context: dict[str, float]
        actions: list[str]

    class Decided(pydantic.BaseModel):
        event_id: str
        action: str
        probability: float

    class Paid(pydantic.BaseModel):
        event_id: str
        reward: float

    app, waiting = fastapi.FastAPI(), {}
    model = vowpalwabbit.Workspace("--cb_explore_adf -q ca --epsilon 0.05 --quiet")

    @app.post("/v1/decide")
    async def decide(asked: Asked) -> Decided:
        shared = "shared |c " + " ".join(f"{name}:{x}" for name, x in asked.context.items())
        lines = [shared, *(f"|a {action}" for action in asked.actions)]
        chances = model.predict(lines)
        (at,), event_id = random.choices(range(len(chances)), chances), uuid.uuid4().hex
        waiting[event_id] = lines, at, chances[at]
        if len(waiting) > 1000:
            del waiting[next(iter(waiting))]
        return Decided(event_id=event_id, action=asked.actions[at], probability=chances[at])

    @app.post("/v1/reward")
    async def reward(paid: Paid) -> None:
        lines, at, chance = waiting.pop(paid.event_id)
        lines[at + 1] = f"0:{-paid.reward}:{chance} {lines[at + 1]}"
        model.learn(lines)

    return app


@contextlib.contextmanager
def running_peer():
    import socket

    from serving import eventually, free_port

    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "--factory", "service_speed:peer"]
    options = ["--port", str(port), "--log-level", "warning", "--no-access-log"]
    with subprocess.Popen([*command, *options], cwd=Path(__file__).parent) as process:

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def write_inputs(folder, features=FEATURES, actions=ACTIONS):
    luck, actions = random.Random(0), [f"a{n}" for n in range(actions)]
    contexts = ({f"f{n}": round(luck.gauss(0, 1), 4) for n in range(features)} for _ in range(5000))
    bodies = (json.dumps({"context": context, "actions": actions}) for context in contexts)
    (folder / "bodies").write_text("\n".join(bodies))
    (folder / "load.lua").write_text(SCRIPT)


def load(url, folder, seconds, rewards):
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", folder / "load.lua", url]
    command += ["--", folder / "bodies", "rewards" if rewards else "none"]
    result = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    assert not result["failed"], result
    return result


def flush_milliseconds(folder):
    with open(folder / "flushed", "wb", buffering=0) as file:
        times = []
        for _ in range(200):
            began = time.perf_counter()
            os.pwrite(file.fileno(), bytes(32 << 10), 0)
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


def speed(folder, recipes, seconds, repeats):
    """Each store learns all that it is sent: a wait of 1 s settles what gets no reward."""
    from serving import Server, caught_up

    print(f"A flush to this disk takes {flush_milliseconds(folder):.2f} ms.")
    with contextlib.ExitStack() as stack:
        urls, clients = {"FastAPI + VW": stack.enter_context(running_peer())}, {}
        for name in recipes:
            server = stack.enter_context(Server(folder / f"{name}.db", "--policy", name))
            urls[name], clients[name] = server.url, server.client()
        for rewards in (True, False):
            runs, behind = {name: [] for name in urls}, dict.fromkeys(urls, 0)
            for client in clients.values():
                client.configure(reward_wait=1 if rewards else 600)
            for length in [2] * rewards + [seconds] * repeats:  # the first warms up the model
                for name, url in urls.items():
                    runs[name].append(load(url, folder, length, rewards))
                    if rewards and name in clients:
                        status = clients[name].status()
                        behind[name] = max(behind[name], status["decisions"] - status["learned"])
                        caught_up(clients[name])
            report({name: found[-repeats:] for name, found in runs.items()}, behind, rewards)


def report(runs, behind, rewards):
    print(f"\n{'With rewards' if rewards else 'Decisions alone':16} a second  ratio  p99 ms")
    rates = {name: [r["decided"] / r["seconds"] for r in found] for name, found in runs.items()}
    base = statistics.median(next(iter(rates.values())))
    for name, found in runs.items():
        rate, p99 = statistics.median(rates[name]), statistics.median(r["p99"] for r in found)
        spread = f"from {min(rates[name]):,.0f} to {max(rates[name]):,.0f}"
        lag = f"; at most {behind[name]:,} left to learn" * bool(behind[name])
        print(f"{name:16} {rate:8,.0f} {rate / base:6.2f} {p99:7.1f}   {spread}{lag}", flush=True)


def memory(folder, recipe, decisions):
    """Half of the decisions are rewarded and learned, and then half are left waiting."""
    from serving import Server

    with Server(folder / "memory.db", "--policy", recipe, "--reward-wait", 1) as server:
        made, status = 0, Path(f"/proc/{server.process.pid}/status")
        while made < decisions:
            rewards = made < decisions / 2
            server.client().configure(reward_wait=1 if rewards else 3600)
            made += load(server.url, folder, 10, rewards)["decided"]
            held = int(status.read_text().partition("VmRSS:")[2].split()[0]) / 1024
            waiting, size = server.client().status()["waiting"], os.path.getsize(server.store)
            print(f"{made:9,} decisions, {waiting:7,} waiting: {held:.0f} MB of memory,", end=" ")
            print(f"{size / made:.0f} bytes each on disk", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--recipes", nargs="+", default=["linear", "default"])
    parser.add_argument("--memory", type=int, nargs="?", const=1_000_000, metavar="DECISIONS")
    parser.add_argument("--folder", default=".", help="for the stores; it should be a real disk")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        write_inputs(folder := Path(name).absolute())
        if options.memory:
            memory(folder, options.recipes[-1], options.memory)
        else:
            speed(folder, options.recipes, options.seconds, options.repeats)


if __name__ == "__main__":
    main()
