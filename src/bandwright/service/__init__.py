"""The decision service. `bandwright serve` runs it, and `Client` calls it."""

from typing import TYPE_CHECKING

from bandwright.service.client import Client, Served, ServiceError

if TYPE_CHECKING:
    from bandwright.service.learner import replay
    from bandwright.store.export import export

__all__ = ["Client", "Served", "ServiceError", "export", "replay"]


def __getattr__(name: str) -> object:
    """What reads a store is imported on first use, since a client needs none of it."""
    if name == "replay":
        from bandwright.service.learner import replay

        return replay
    if name == "export":
        from bandwright.store.export import export

        return export
    raise AttributeError(f"module 'bandwright.service' has no attribute {name!r}")
