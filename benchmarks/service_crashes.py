"""Kill the service under load again and again, and count what was lost.

    python benchmarks/service_crashes.py [--kills 50] [--postgres]

On PostgreSQL there are two replicas. Each round kills the one that learns, and every second round
crashes the database too. The exit status is 1 if anything was lost.
"""

import argparse
import contextlib
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from serving import Load, Postgres, Server, eventually


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--policy", default="default")
    parser.add_argument("--postgres", action="store_true")
    options, luck = parser.parse_args(), random.Random(0)
    with contextlib.ExitStack() as stack:
        database = options.postgres and stack.enter_context(Postgres())
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir="."))
        settings = "--policy", options.policy, "--reward-wait", 1
        servers = [
            stack.enter_context(Server(database.url if database else f"{folder}/s.db", *settings))
            for _ in range(2 if database else 1)
        ]

        def learner():
            return eventually(lambda: next(filter(Server.learns, servers), None))

        with Load(servers, threads=16) as load:
            for round in range(options.kills):
                load.wait_for(luck.randrange(200, 1500))
                victim = learner()
                time.sleep(luck.random() / 20)
                victim.kill()
                if database and round % 2:
                    database.crash()
                    database.start()
                victim.start()
            load.wait_for(200)
        found = load.audit(learner())
    print(f"{options.kills} kills; acknowledged {len(load.decisions):,} decisions", end=" ")
    print(f"and {len(load.rewards):,} rewards")
    for name, count in found.items():
        print(f"{name}: {count}")
    return any(found.values())


if __name__ == "__main__":
    sys.exit(main())
