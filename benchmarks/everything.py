"""Time every feature through each interface, at two sizes, beside a peer or a baseline.

    python benchmarks/everything.py [FAMILY ...] [--match TEXT]

It prints a Markdown table, and needs Linux. "Ahead" is their time over ours, at each size.
"Growth" is our time at ten times the size over that at the first, and "MB" is the memory that the
job added, or a command's whole peak. Exits 1 if a peer is faster, or if time or memory grows
over half as much again as the job needs.
"""

import argparse
import importlib
import pkgutil
import sys

import cases
from cases.harness import CASES, Case, Spent, measure

NO_CASES = {"harness", "rows"}
SLACK = 1.5
NOISE_SECONDS, NOISE_MEGABYTES = 0.002, 20.0  # growth is not judged from less than these
HEADINGS = "Feature", "Interface", "Size", "Time", "Against", "Ahead", "At 10x", "Growth", "MB"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def row(one: Case, found: list[tuple[Spent, Spent | None]]) -> tuple[list[str], list[str]]:
    """A case's cells, and what it missed."""
    (small, _), (large, _) = found
    ahead = [theirs and theirs.seconds / ours.seconds for ours, theirs in found]
    checks = {
        "slower than its peer": one.is_peer and any(ratio and ratio < 1 for ratio in ahead),
        "time grows too fast": large.seconds
        > SLACK * one.needs * max(small.seconds, NOISE_SECONDS),
        "memory grows too fast": large.megabytes
        > SLACK * max(one.needs, 10) * max(small.megabytes, NOISE_MEGABYTES),
    }
    cells = [
        one.feature,
        one.interface,
        f"{one.size:,} {one.of}",
        duration(small.seconds),
        one.against if one.is_peer else f"*{one.against}*",
        *("" if not r else f"{r:,.0f}x" if r >= 10 else f"{r:.2g}x" for r in ahead),
        f"{large.seconds / small.seconds:.1f}x",
        f"{small.megabytes:.0f} to {large.megabytes:.0f}",
    ]
    return cells, [f"{one.feature}, {one.interface}: {what}" for what, bad in checks.items() if bad]


def main() -> int:
    families = sorted({module.name for module in pkgutil.iter_modules(cases.__path__)} - NO_CASES)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(families))
    parser.add_argument("--match", default="", help="only cases with this in their first two cells")
    given, missed = parser.parse_args(), []
    if unknown := set(given.families) - set(families):
        parser.error(f"there is no family {unknown.pop()!r}")
    for family in given.families or families:
        importlib.import_module(f"cases.{family}")
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    for one in CASES:
        if given.match in f"{one.feature}, {one.interface}":
            cells, faults = row(one, measure(one))
            print("|", " | ".join(cells), "|", flush=True)
            missed += faults
    for fault in missed:
        print("MISSED:", fault)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
