"""Action features from a table of their own, with a row for each action."""

from collections.abc import Mapping
from typing import Any

from bandwright.core.errors import InputError
from bandwright.files.formats import ROW_NUMBERS, TABLES, detect_format
from bandwright.files.logs.action_ids import action_ids
from bandwright.files.logs.opening import is_path
from bandwright.files.source import Source, shown
from bandwright.files.tables.cells import folded
from bandwright.files.tables.frames import is_frame, open_frame
from bandwright.files.tables.readers import open_cells
from bandwright.files.tables.survey import surveyed


def read_action_features(given: Any, column: str, decimal: str | None) -> dict[Any, Any]:
    """Features by id, from a dict of them, or a table whose ids are in `column` or "action"."""
    if isinstance(given, Mapping):
        return dict(given)
    if is_frame(given):
        cells = open_frame(given, "action_features")
    elif is_path(given) and (format := detect_format(source := Source(given))) in TABLES:
        cells = open_cells(source, format, expected=[column])
    else:
        raise InputError(f"action_features must be a table or a dict by id, not {given!r:.80}.")
    plain = {folded(column), "action"} & set(map(folded, cells.names.values())) == {"action"}
    key = cells.find("action" if plain else column, "--action-features:")
    numbering = [*cells.unnamed, *(k for k, name in cells.names.items() if name in ROW_NUMBERS)]
    if not (columns := [other for other in cells.names if other not in (key, *numbering)]):
        raise cells.source.error("there is no column of features beside the ids.")
    survey = surveyed(cells, columns, decimal=decimal)
    spellings = [one for batch in cells.batches() for one in batch[key].to_list()]
    rows = [row for batch in cells.batches() for row in survey.convert(batch).to_dicts()]
    ids, features = action_ids(spellings, typed=cells.typed), {}
    for row, spelling in enumerate(spellings):
        if ids[spelling] == "" or ids[spelling] in features:
            problem = "is listed twice" if ids[spelling] != "" else "is no id"
            raise cells.error(f"{shown(spelling or '')} {problem}. Correct it.", key, row)
        features[ids[spelling]] = rows[row]
    return features
