"""A file's column of labels, as people fill it in."""

from collections.abc import Sequence

from bandwright.core.errors import suggestion
from bandwright.files.labels import MISSING, MOST_FRACTIONAL_LABELS, ROWS_TO_TELL_AN_ID, meanings
from bandwright.files.source import counted, shown
from bandwright.gather.sheets import Spreadsheet


def read_labels(table: Spreadsheet, name: str, skip: Sequence[str] = ()) -> list[str | None]:
    """Each row's label: "" for a blank, and None for one of the labels to `skip`.

    Where no cell is empty, a mark such as NA is the blank. A word is one label in any case.
    """
    cells = table.typed([name], text=True).to_series().fill_null("")
    skipped = {text.strip().casefold() for text in skip}
    spellings = cells.unique(maintain_order=True).to_list()
    found = [text for text in spellings if text.casefold() not in skipped]
    meant: dict[str, str] = dict(zip(found, meanings(found), strict=True))
    marks = [text for text in found if meant[text] and text.lower() in set(MISSING) - {"none"}]
    if marks and "" in found:
        table.notes.append(f"Took {shown(marks[0])} as a label. If it means unsure, --skip it.")
    elif marks:
        table.notes.append(f"Took {shown(marks[0])} as a blank label.")
        meant |= dict.fromkeys(marks, "")
    first: dict[str, str] = {}
    for text, label in meant.items():
        meant[text] = first.setdefault(label.casefold() if len(label) > 1 else label, label)
        if meant[text] != label:
            table.notes.append(f"Took {shown(label)} as the label {shown(meant[text])}.")
    labels = [meant.get(text) for text in cells]
    classes = set(meant.values()) - {""}
    fractions = sum(one.replace(",", "").replace(".", "").lstrip("-").isdigit() for one in classes)
    fractions -= sum(one.lstrip("-").isdigit() for one in classes)
    ids = len(classes) == sum(map(bool, labels)) >= ROWS_TO_TELL_AN_ID
    if ids or fractions > MOST_FRACTIONAL_LABELS:
        problem = f"{counted(len(classes), 'label')} are ids or measurements, not classes."
        raise table.error(f"{problem} Check --label.", name)
    return labels


def which_is_above(
    table: Spreadsheet, name: str, labels: Sequence[str | None], above: str | None
) -> list[bool | None]:
    """For each row, whether its label is the one that lies above the threshold."""
    classes = sorted({label for label in labels if label})
    if len(classes) > 2:
        raise table.error(f"a threshold parts two labels, and here are {len(classes):,}.", name)
    if above is None:
        words = {label.casefold() for label in classes}
        usual = [("1", "0"), ("1", "-1"), ("true", "false"), ("yes", "no"), ("y", "n")]
        if (above := next((yes for yes, no in usual if words <= {yes, no}), None)) is None:
            raise table.error("say with --above which label the high values have.", name)
    wanted = meanings([above])[0]
    if wanted not in classes:
        wanted = next((one for one in classes if one.casefold() == wanted.casefold()), wanted)
    if len(classes) == 2 and wanted not in classes:
        raise table.error(f"no label is {shown(above)}. {suggestion(above, classes)}", name)
    return [label == wanted if label else None for label in labels]
