"""Models, utilities and costs, from tables."""

from collections.abc import Sequence
from typing import Any

from bandwright.core.errors import InputError
from bandwright.files.source import shown
from bandwright.gather.sheets import Spreadsheet
from bandwright.gather.value.model import OutcomeModel, place_of, spelling


def read_costs(table: Spreadsheet) -> dict[str, float]:
    """From the columns "test" and "cost"."""
    costs = table.amounts(table.find("cost", "The column"))
    return dict(zip(_names(table, "test", distinct=True), costs.tolist(), strict=True))


def read_utilities(table: Spreadsheet, outcomes: Sequence[Any]) -> dict[str, dict[Any, float]]:
    """From a column "action", and one for each outcome."""
    actions, rows = _names(table, "action", distinct=True), _by_outcome(table, outcomes)
    return dict(zip(actions, rows, strict=True))


def model_of_cases(
    table: Spreadsheet, outcome: str, tests: Sequence[str], weight: str | None, seed: int
) -> OutcomeModel:
    """From a column for the outcome and one for each test. Others are left out."""
    outcome = table.find(outcome, "--outcome")
    columns = list(dict.fromkeys(table.find(test, "The test") for test in tests))
    if outcome in columns:
        raise table.error("this is the outcome, so it cannot be a test.", outcome)
    cases = table.typed([outcome], text=True).hstack(table.typed(columns))
    weights = None if weight is None else table.amounts(table.find(weight, "--weight"))
    return OutcomeModel.from_cases(cases, outcome, weights=weights, seed=seed)


def model_of_chances(table: Spreadsheet, prior: dict[str, float]) -> OutcomeModel:
    """From the columns "test" and "result", and the result's chance under each outcome."""
    tests: dict[str, dict[str, dict[str, float]]] = {}
    rows = zip(_names(table, "test"), _names(table, "result"), strict=True)
    for row, ((test, result), chances) in enumerate(
        zip(rows, _by_outcome(table, list(prior)), strict=True)
    ):
        for outcome, chance in chances.items():
            results = tests.setdefault(test, {}).setdefault(outcome, {})
            if result in results:
                raise table.source.error("this result is listed twice.", f"data row {row + 1:,}")
            results[result] = chance
    return OutcomeModel(prior, tests)


def _names(table: Spreadsheet, column: str, *, distinct: bool = False) -> list[str]:
    column, seen = table.find(column, "The column"), set()
    names: list[str] = table.keys(column).to_list()
    for row, name in enumerate(names if distinct else ()):
        if spelling(name) in seen:
            raise table.error(f"{shown(name)} is listed twice.", column, row)
        seen.add(spelling(name))
    return names


def _by_outcome(table: Spreadsheet, outcomes: Sequence[Any]) -> list[dict[Any, float]]:
    try:
        columns = [table.names[place_of(outcome, table.names, "column")] for outcome in outcomes]
    except InputError as error:
        raise table.source.error(f"each outcome needs a column, but {error}") from None
    return [dict(zip(outcomes, row, strict=True)) for row in table.numbers(columns).tolist()]
