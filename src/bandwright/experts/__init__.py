"""Full-information play: every option's loss is seen, and the world may be adversarial."""

from bandwright.experts.approach import Approach, Approachability
from bandwright.experts.combination import Combination, combine
from bandwright.experts.combiner import Combined, Combiner
from bandwright.experts.descent import GradientDescent
from bandwright.experts.games import Equilibrium, play_game
from bandwright.experts.hedge import ExponentiatedGradient, FixedShare, Hedge, WeightedMajority
from bandwright.experts.leader import PerturbedLeader
from bandwright.experts.matching import RegretMatching
from bandwright.experts.player import Played
from bandwright.experts.portfolio import Portfolio
from bandwright.experts.regions import Ball, Box, Region, Simplex
from bandwright.experts.routes import ShortestPath
from bandwright.experts.seated import Regret
from bandwright.experts.trees import SearchTree

__all__ = [
    "Approach",
    "Approachability",
    "Ball",
    "Box",
    "Combination",
    "Combined",
    "Combiner",
    "Equilibrium",
    "ExponentiatedGradient",
    "FixedShare",
    "GradientDescent",
    "Hedge",
    "PerturbedLeader",
    "Played",
    "Portfolio",
    "Region",
    "Regret",
    "RegretMatching",
    "SearchTree",
    "ShortestPath",
    "Simplex",
    "WeightedMajority",
    "combine",
    "play_game",
]
