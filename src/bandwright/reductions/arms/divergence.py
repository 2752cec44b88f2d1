"""Upper confidence bounds from the Kullback-Leibler divergence between coins."""

import math

from bandwright.core.dispatch import kernel

PRECISION = 1e-12
MOST_STEPS = 50


@kernel
def highest_mean(mean: float, divergence: float) -> float:
    """The largest q with kl(mean, q) <= divergence, for a mean from 0 to 1.

    It starts from the least of three upper bounds. kl is convex, so Newton's steps only fall.
    """
    if mean >= 1.0 or divergence <= 0.0:
        return mean
    miss, paid = 1.0 - mean, mean * math.log(mean) if mean > 0.0 else 0.0
    rise = min(
        math.sqrt(divergence / 2), divergence + math.sqrt(divergence * (divergence + 2 * mean))
    )
    high = min(mean + rise, 1.0 - miss * math.exp((paid - divergence) / miss))
    for _ in range(MOST_STEPS):
        if not mean + PRECISION < high < 1.0 - PRECISION:
            break
        excess = paid - mean * math.log(high) + miss * math.log(miss / (1.0 - high)) - divergence
        step = excess * high * (1.0 - high) / (high - mean)
        if step < PRECISION:
            break
        high -= step
    return max(mean, high)
