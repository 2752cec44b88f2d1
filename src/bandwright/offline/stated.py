"""Check a probability that was given as a number against how often each action was taken."""

import math
from collections.abc import Mapping
from typing import Any

from bandwright.core.errors import InputError
from bandwright.files.logs.events import SLATES
from bandwright.offline.leaks import dependent_columns
from bandwright.offline.log import Log

FALSE_ALARMS = 1e-4
ROUNDING = 0.05  # as a share of the probability; 0.33 passes for a third


def check_stated(log: Log, given: Any) -> None:
    """No action can be taken more often than its probability allows. It can be taken less often,
    but only if some contexts ruled it out, and then the action depends on the context."""
    if isinstance(given, str | None) or log.layout in SLATES or log.summary.listed or log.interval:
        return
    by_name = {str(k): one for k, one in given.items()} if isinstance(given, Mapping) else {}
    taken = [(a, n / len(log)) for a, n in zip(log.actions, log.counts.tolist(), strict=True) if n]
    stated = [(action, share, float(by_name.get(str(action)) or given)) for action, share in taken]
    bar = math.log(2 * len(taken) / FALSE_ALARMS) / len(log)
    odd = [one for one in stated if _divergence(*one[1:]) > bar and _gap(*one[1:]) > ROUNDING]
    if not odd:
        return
    action, share, chance = max(odd, key=lambda one: one[1] / one[2])
    if share < chance and log.context and dependent_columns(log, excess_only=False):
        return
    even = all(_divergence(one, 1 / len(taken)) <= bar for _, one in taken)
    advice = (
        f"Its {len(taken):,} actions are about equally common, which suggests 1/{len(taken)}."
        if even and len(taken) > 1
        else "Give each action's own, as in a=0.8,b=0.2; or see --estimate-probabilities."
    )
    if share < chance:
        advice += " If it was not always on offer, give --eligible, or the --context that decided."
    raise InputError(
        f"{log.name}: --probability gives {action!r} a chance of {chance:.3g}, but it was taken in "
        f"{share:.1%} of the {len(log):,} decisions. {advice}"
    )


def _gap(share: float, chance: float) -> float:
    return abs(share / chance - 1)


def _divergence(share: float, chance: float) -> float:
    """In n rows, a share this far out has a probability below exp(-n times this) (Chernoff)."""
    pairs = (share, chance), (1 - share, 1 - chance)
    return sum(seen * math.log(seen / due) if due else math.inf for seen, due in pairs if seen)
