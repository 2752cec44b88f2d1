from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import bandwright as bw
from bandwright import contract

EXAMPLES = contract.examples()
JURY = bw.OneWinner().witnesses  # they compile once, inside its example


@pytest.mark.parametrize("part", [part for part in EXAMPLES if part not in JURY], ids=repr)
def test_every_registered_part_keeps_the_contract(part):
    assert contract.check(part) is None


def test_the_jury_is_among_the_examples():
    assert bw.OneWinner() in EXAMPLES


class FaultyState(NamedTuple):
    fault: int
    calls: np.ndarray

    def distribution(self, outlook, clock, out):
        out[:] = 0.1 / len(out)
        out[outlook.leaders] += 0.9 / len(outlook.leaders)
        if self.fault == 0:
            out[len(out)] = 0.0
        elif self.fault == 1:
            out[0] += 0.5
        elif self.fault == 2:
            self.calls[0] += 1
        else:
            out[:] = 0.0
            out[np.argmin(outlook.scores)] = 1.0


@dataclass(frozen=True)
class Faulty(bw.Explorer):
    fault: int

    def start(self, shape):
        return FaultyState(self.fault, np.zeros(1))


@pytest.mark.parametrize(
    ("fault", "message"),
    [(0, "IndexError"), (1, "do not sum to 1"), (2, "explorer.calls changed"), (3, "It learns")],
)
def test_the_suite_catches_a_faulty_part(fault, message):
    with pytest.raises(bw.ContractError, match=message):
        contract.check(Faulty(fault))
