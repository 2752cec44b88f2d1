"""Jobs and results as bytes. Only a cluster that the user chose ever opens these pickles."""

import io
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle

from bandwright.core.errors import BandwrightError, ClusterError
from bandwright.features.records import RecordEncoder
from bandwright.files.source import Source
from bandwright.policy.engine import Engine, engine_with
from bandwright.policy.policy import Policy


def packed(thing: object) -> bytes:
    """Functions and policies too can be packed. `unpacked` undoes it."""
    stream = io.BytesIO()
    try:
        _Packer(stream).dump(thing)
    except BandwrightError:
        raise
    except (TypeError, pickle.PicklingError) as error:
        raise ClusterError(
            f"A function or model cannot be sent to the workers: {error!s:.200}. Open files, locks "
            "and connections must be made inside it."
        ) from error
    return stream.getvalue()


unpacked: Callable[[bytes], Any] = pickle.loads


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out locks, addresses and compiled code, which each process makes for itself."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, Policy):
            own = {name: value for name, value in vars(thing).items() if name != "_lock"}
            return type(thing)._around, (thing._player,), own
        if type(thing) is Engine:
            learned = thing.machine._replace(scratch=())  # type: ignore[arg-type]
            return engine_with, (thing.model, thing.explorer, thing.shape, learned)
        if type(thing) is RecordEncoder:
            return RecordEncoder, (thing.vocabulary,)
        if type(thing) is Source:
            return _source, (vars(thing),)
        return super().reducer_override(thing)


def _source(fields: dict[str, Any]) -> Source:
    source = Source.__new__(Source)
    vars(source).update(fields)
    if not source.path.is_file():
        raise ClusterError(
            f"{source.name}: a worker finds no file {source.path}. Every worker must see the "
            "files under the same paths as this machine."
        )
    return source
