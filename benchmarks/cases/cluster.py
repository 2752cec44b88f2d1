"""A log in many files: on all cores, and on a cluster."""

from functools import partial

import bandwright as bw
from cases.harness import Race, bandwright, case
from cases.rows import logged

FILES = 8


def in_files(frame, folder):
    for at, part in enumerate(frame.iter_slices(len(frame) // FILES)):
        part.write_parquet(folder / f"{at}.parquet")
    return frame.drop("action", "probability", "reward").columns


@case("`train` with `linucb`, a folder", "batch", size=30_000, of="rows", baseline="one frame")
def merged(size, folder):
    context = in_files(frame := logged(size), folder)

    def train(source):
        bw.train(bw.read_log(source, context=context), "linucb", holdout=0, seed=1)

    yield Race(partial(train, folder), partial(train, frame))


@case("`evaluate --cluster local`", "command line", size=50_000, of="rows", baseline="no cluster")
def local(size, folder):
    in_files(logged(size), folder)
    alone = partial(bandwright, "evaluate", folder, "--policy", 1, "--estimator", "ips")
    yield Race(partial(alone, "--cluster", "local"), alone)
