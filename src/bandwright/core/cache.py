"""Where compiled code is kept, and the digests that keep it from going stale."""

import functools
import hashlib
import os
from pathlib import Path

import numba
import numpy as np
import platformdirs

PACKAGE = Path(__file__).parent.parent


def cache_folder() -> Path:
    """Where compiled code is kept. It is always safe to delete."""
    return Path(os.environ.get("BANDWRIGHT_CACHE") or platformdirs.user_cache_dir("bandwright"))


@functools.cache
def source_digest(*layers: str) -> str:
    """Digest some layers of this package, and the compiler's version."""
    digest = hashlib.sha256(f"{numba.__version__} {np.__version__}".encode())
    for layer in layers:
        for path in sorted((PACKAGE / layer).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
