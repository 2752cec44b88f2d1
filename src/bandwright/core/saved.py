"""The container of a saved policy: arrays and a JSON header in safetensors, with a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from bandwright.core.atomic import write_atomically
from bandwright.core.errors import PolicyFileError

FORMAT_VERSION = 1
HEADER = "header"

Arrays = dict[str, NDArray[Any]]


def write_saved(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    """Write a header and arrays, replacing any file there only once all is on disk."""
    text = json.dumps({"version": FORMAT_VERSION, **header}, separators=(",", ":"))
    arrays = {HEADER: np.frombuffer(text.encode(), np.uint8), **arrays}
    try:
        write_atomically(path, safetensors.numpy.save(arrays, {"bandwright": _checksum(arrays)}))
    except OSError as error:
        raise PolicyFileError(f"Cannot write {path}: {error.strerror}.") from error


def read_saved(path: Path) -> tuple[dict[str, Any], Arrays]:
    """Read what `write_saved` wrote, refusing a file that differs from it in any value."""
    if not path.is_file():
        raise PolicyFileError(f"{path}: there is no such file.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            checksum = (file.metadata() or {}).get("bandwright")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise PolicyFileError(f"Cannot read {path}: {error}.") from error
    except (safetensors.SafetensorError, TypeError, ValueError) as error:
        raise PolicyFileError(f"{path} is damaged, cut short or not a saved policy.") from error
    if checksum != _checksum(arrays) or HEADER not in arrays:
        raise PolicyFileError(f"{path} is damaged or not a saved policy: its checksum is wrong.")
    header = json.loads(arrays.pop(HEADER).tobytes())
    if header["version"] > FORMAT_VERSION:
        raise PolicyFileError(
            f"{path} has format version {header['version']}, and this bandwright reads up to "
            f"{FORMAT_VERSION}. Upgrade bandwright."
        )
    return header, arrays


def _checksum(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
