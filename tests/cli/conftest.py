from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from bandwright.cli import main
from bandwright.cli.terminal import COMPILING


class Outcome(NamedTuple):
    status: int
    out: str
    remarks: list[str]


@pytest.fixture(autouse=True)
def _folder_with_data(tmp_path, monkeypatch):
    """data.csv has a feature that tells its label, 1 or 2."""
    monkeypatch.chdir(tmp_path)
    labels = np.random.default_rng(0).integers(1, 3, 200)
    Path("data.csv").write_text("hint,label\n" + "".join(f"h{y},{y}\n" for y in labels))


@pytest.fixture
def run(capfd):
    def run_command(*arguments):
        status = main(arguments)
        out, err = capfd.readouterr()
        return Outcome(status, out, [line for line in err.splitlines() if line != COMPILING])

    return run_command
