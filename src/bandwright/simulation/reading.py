"""Choose between loading a file whole and streaming it."""

import contextlib
import os
import re
from pathlib import Path

import numpy as np

from bandwright.core.arrays import Integers
from bandwright.core.errors import InputError
from bandwright.files.labelled import LabelledFile

MEGABYTE = 1_000_000
DEFAULT_MEMORY = 256  # megabytes of rows
PEAK_OVER_SIZE = 4  # loading holds the pieces, their join and its encoding at once
GROUP_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def plan_reading(file: LabelledFile, memory: float, *, in_order: bool) -> tuple[bool, list[str]]:
    """Whether to stream the file, and what to tell the user about that."""
    if not memory >= 0:
        raise InputError(f"memory must be 0 or more megabytes, not {memory!r}.")
    if file.size <= memory * MEGABYTE:
        return False, []
    size = f"about {file.size / MEGABYTE:,.0f} MB, over --memory {memory:g}"
    if in_order:
        return True, [f"Streamed the rows ({size})."]
    if not is_clumped(file.label_counts):
        return True, [f"Streamed the rows ({size}), shuffling only within each piece."]
    if not fits_the_machine(file.size):
        raise InputError(
            f"The rows are sorted or grouped by label, and too large to shuffle here ({size}). "
            "Streaming them would flatter every policy. Shuffle the file, or give --in-order."
        )
    return False, [f"Loaded all the rows to shuffle them ({size}): they are grouped by label."]


def is_clumped(counts: Integers) -> bool:
    """Whether two rows of one stretch share a label clearly more often than any two rows do."""
    near, anywhere = _agreement(counts), _agreement(counts.sum(axis=0, keepdims=True))
    return near > 2 * anywhere or near - anywhere > 0.02 * (1 - anywhere)


def _agreement(counts: Integers) -> float:
    """The chance that a row has the label of another row from its stretch."""
    rows = counts.sum(axis=1)
    pairs = (counts * (counts - 1.0)).sum(axis=1)
    return float((pairs / np.maximum(rows - 1, 1)).sum() / rows.sum())


def fits_the_machine(size: int) -> bool:
    """Whether rows of this many bytes can be loaded and played."""
    return size * PEAK_OVER_SIZE <= available_memory()


def available_memory() -> int:
    """Bytes that this process may take, as far as the system tells; else two gigabytes."""
    limits = []
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4)
    with contextlib.suppress(OSError):
        found = re.findall(r"MemAvailable:\s*(\d+) kB", Path("/proc/meminfo").read_text())
        limits += [int(kilobytes) << 10 for kilobytes in found]
    for path in GROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits, default=2 << 30)
