"""Write a file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Write beside the file, flush to disk, then take its place, keeping its permissions."""
    path = path.resolve()
    draft = path.with_name(f".bandwright-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as stream:
            if path.is_file():
                shutil.copymode(path, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
