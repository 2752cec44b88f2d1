"""Results as HTML pages that need no network."""

import os

from bandwright.core.errors import InputError
from bandwright.offline.result import Evaluation
from bandwright.report.comparison import write_comparison
from bandwright.report.evaluation import write_evaluation
from bandwright.simulation.comparison import Comparison

__all__ = ["write_report"]


def write_report(
    result: Comparison | Evaluation, path: str | os.PathLike[str], *, title: str | None = None
) -> None:
    """Write what `compare` or `evaluate` gave as one HTML file."""
    if isinstance(result, Comparison):
        write_comparison(result, path, "Comparison" if title is None else title)
    elif isinstance(result, Evaluation):
        write_evaluation(result, path, "Evaluation" if title is None else title)
    else:
        raise InputError(f"write_report takes what compare or evaluate gave, not {result!r:.80}.")
