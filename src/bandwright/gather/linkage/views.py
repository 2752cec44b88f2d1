"""Ways to compare a pair of rows. Each puts the pair on one of a few levels; 0 is for a gap."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import Floats, Integers
from bandwright.gather.linkage import tokens
from bandwright.gather.linkage.columns import Field

STEPS = 20  # levels of similarity, short of equality
RARITIES = 20  # levels of equality: a value held by half as many rows is one level higher
OCTAVES = 24  # levels of nearness: half the distance is one level higher
MOST_KINDS = 40  # a column with no more values has each pair of them as a level
LONGEST_TEXT = 200


class View(NamedTuple):
    field: int  # its place in the list of fields, or -1 for the whole row
    levels: NDArray[np.uint16]  # by pair
    ordered: bool  # whether a higher level is always more like a link


def compare(fields: Sequence[Field], spelling: Any, ours: Integers, theirs: Integers) -> list[View]:
    """Every view of some pairs. Rows are numbered through the left table and on into the right."""
    views = []
    for place, field in enumerate(fields):
        found = list(_views(field, ours, theirs))
        filled = (field.codes[ours] >= 0) & (field.codes[theirs] >= 0)
        for levels, ordered in found:
            views.append(View(place, ((levels + 1) * filled).astype(np.uint16), ordered))
    if any(field.spelt for field in fields):
        whole = _steps(tokens.cosines(spelling, ours, theirs)) + 1
        views.append(View(-1, whole.astype(np.uint16), True))
    return views


def _views(field: Field, ours: Integers, theirs: Integers) -> Iterator[tuple[Integers, bool]]:
    one, other, kinds = field.codes[ours], field.codes[theirs], len(field.distinct)
    counts = np.bincount(field.codes[field.codes >= 0])
    rarity = np.log2(counts.sum() / counts).clip(0, RARITIES - 1).astype(np.int64)
    if field.spelt:
        likeness = _steps(_edit_similarity(field, one, other)).clip(0, STEPS - 1)
        yield np.where(one == other, STEPS + rarity[one], likeness), True
    if field.values is not None:
        yield from _gaps(field.values, ours, theirs)
    elif field.distinct.str.contains(" ", literal=True).sum() > kinds / 3:
        words = tokens.weighted(tokens.by_row(field, tokens.word_counts([field.distinct])[0][0]))
        yield _steps(tokens.cosines(words, ours, theirs)), True
    if kinds <= MOST_KINDS and field.values is None:
        yield one * kinds + other, False


def _steps(similarity: Floats) -> Integers:
    return (similarity * STEPS + 1e-4).astype(np.int64)


def _edit_similarity(field: Field, one: Integers, other: Integers) -> Floats:
    from rapidfuzz.distance import Indel
    from rapidfuzz.process import cdist, cpdist

    texts = field.distinct.str.head(LONGEST_TEXT).to_numpy()
    if len(texts) ** 2 < 4 * len(one):
        return np.asarray(cdist(texts, texts, scorer=Indel.normalized_similarity)[one, other])
    return np.asarray(cpdist(texts[one], texts[other], scorer=Indel.normalized_similarity))


def _gaps(values: Floats, ours: Integers, theirs: Integers) -> Iterator[tuple[Integers, bool]]:
    """How near two numbers are; and by how much which one leads, as when outcomes lag."""
    spread = np.ptp(np.quantile(np.unique(values[~np.isnan(values)]), [0.02, 0.98])) or 1.0
    gaps = np.nan_to_num(values[theirs] - values[ours], nan=spread)
    with np.errstate(divide="ignore"):
        nearness = (1 - np.log2(np.abs(gaps) / spread)).clip(0, OCTAVES)
    yield np.where(gaps == 0, OCTAVES + 1, nearness.astype(np.int64)), True
    yield 3 * (2 * nearness).astype(np.int64) + np.sign(gaps).astype(np.int64) + 1, False
