"""Results as HTML pages that need no network."""

from bandwright.report.comparison import write_report

__all__ = ["write_report"]
