"""Why a call is refused, and the limits past which it is."""

from dataclasses import dataclass

from bandwright.core.errors import BandwrightError

BODY_BYTES = 1 << 20
MODEL_BYTES = 256 << 20
BODY_SECONDS = 30.0
MOST_ACTIONS = 1000  # in one call
MOST_SLOTS = 32
LONGEST_ID = 256
MOST_POLICIES = 64
MOST_QUEUED = 4096  # calls that await a commit
COMMIT_SECONDS = 5.0


@dataclass(frozen=True)
class Limits:
    """The limits that an operator may set. Each holds for each policy."""

    action_ids: int = 10_000
    waiting: int = 10_000_000


class Refusal(BandwrightError):
    """A call that changes nothing, with its HTTP status and a code for programs."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def unavailable(message: str) -> Refusal:
    return Refusal(503, "Unavailable", message)
