"""Simulated worlds whose best play is known, so that `simulate` and `compare` can give regret."""

from bandwright.simulation.environments.adversaries import Adversarial, Advice, Recorded
from bandwright.simulation.environments.base import Environment, Stretch
from bandwright.simulation.environments.changing import Mortal, Restless, SponsoredSearch
from bandwright.simulation.environments.steady import Bernoulli, Continuum, Gaussian, Metric

__all__ = [
    "Adversarial",
    "Advice",
    "Bernoulli",
    "Continuum",
    "Environment",
    "Gaussian",
    "Metric",
    "Mortal",
    "Recorded",
    "Restless",
    "SponsoredSearch",
    "Stretch",
]

BUILT_IN: dict[str, type[Environment]] = {
    "bernoulli": Bernoulli,
    "gaussian": Gaussian,
    "adversarial": Adversarial,
    "advice": Advice,
    "continuum": Continuum,
    "metric": Metric,
    "restless": Restless,
    "mortal": Mortal,
    "sponsored_search": SponsoredSearch,
}
