"""`bandwright inspect`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from bandwright.cli import terminal
from bandwright.policy import inspection

MOST_LINES = 20


def inspect(
    file: Annotated[str, Argument(metavar="FILE", help="A saved policy.")],
    json: Annotated[bool, Option("--json", help="Print the whole result as JSON.")] = False,
) -> None:
    """Show a saved policy's assembly, its actions, and the columns that drive its choice."""
    found = inspection.inspect(file)
    if json:
        terminal.print_json(found.to_json())
        return
    terminal.say(found.assembly)
    terminal.say(f"{found.rounds:,} decisions made, {found.updates:,} rewards learned.")
    actions = [
        (str(one.action), f"{one.share:.1%}", _number(one.mean_reward), _number(one.estimate))
        for one in found.actions
    ]
    _print_top(("action", "share", "reward when chosen", "estimate overall"), actions)
    columns = [
        (one.column + f" ({', '.join(one.features)})" * bool(one.features), f"{one.influence:.1%}")
        for one in found.columns
    ]
    _print_top(("column", "influence"), columns)
    if columns:
        terminal.say(
            "Influence: how often another row's value in the column changes the favourite "
            f"action, over {found.probes:,} made-up rows."
        )


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _print_top(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    if rows:
        terminal.print_table([header, *rows[:MOST_LINES]])
    if len(rows) > MOST_LINES:
        terminal.say(f"{len(rows) - MOST_LINES:,} more; --json lists every {header[0]}.")
