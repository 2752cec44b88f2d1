"""Fill a template and write it. Every value is escaped, and the page may load and run nothing."""

import os
from pathlib import Path
from typing import Any

from bandwright.core.atomic import write_atomically
from bandwright.core.errors import InputError


def write_page(path: str | os.PathLike[str], template: str, **values: Any) -> None:
    """Write the page whole or not at all."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bandwright.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template(template).render(values)
    try:
        write_atomically(Path(path), page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)!r}: {error.strerror}.") from error
