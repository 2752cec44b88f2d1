"""Decisions of several steps, reduced to one regression for each step."""

from bandwright.multistep.algorithms import Result, cpi, evaluate, psdp
from bandwright.multistep.plan import Plan, load
from bandwright.multistep.search import Value

__all__ = ["Plan", "Result", "Value", "cpi", "evaluate", "load", "psdp"]
