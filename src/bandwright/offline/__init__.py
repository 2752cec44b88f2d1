"""From a log of past decisions to a trained policy, and to a verdict on any policy."""
