"""An svmlight or VW multiclass file: one quick pass for its labels, then its rows in pieces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from bandwright.core.arrays import NamedSparse
from bandwright.core.errors import InputError
from bandwright.files.ahead import ahead
from bandwright.files.labelled import BYTES_PER_VALUE, Codes, LabelledFile
from bandwright.files.labels import Tally
from bandwright.files.source import NOT_UTF8, Source, counted, shown
from bandwright.files.sparse.features import SPARE_MARKS, mark_separators, parse_features
from bandwright.files.sparse.lines import SPACE, Lines, room_for_lines, scan_lines
from bandwright.files.sparse.names import Names
from bandwright.files.sparse.problems import MESSAGES, NOT_ONE_CLASS, TABLE_FULL
from bandwright.files.sparse.words import Text

FIRST_NAMES = 1 << 12  # the first table's capacity; a full table gives way to a larger one
MOST_NAMES = 1 << 20  # a table this large gives way to an empty one
LABEL_SPELLINGS = 1 << 17
_SAMPLE = 1 << 14  # bytes of each block in which the features are counted


@dataclass(frozen=True)
class Block:
    source: Source
    text: Text
    size: int
    offset: int

    def error(self, problem: int, at: int) -> InputError:
        rest = self.text[at : min(at + 200, self.size)].tobytes()
        culprit = re.split(rb"\s*[|\r\n]" if problem == NOT_ONE_CLASS else rb"\s", rest)[0]
        message = MESSAGES[problem].format(shown(culprit))
        return self.source.error(message, self.source.line_at(self.offset + at))

    def decoded(self, names: Names) -> list[str]:
        """The names so far, of which this block gave the latest."""
        try:
            return names.decoded()
        except UnicodeDecodeError as error:
            text = self.text[: self.size].tobytes()
            at = max(text.find(error.object[error.start : error.end]), 0)
            raise self.source.error(NOT_UTF8, self.source.line_at(self.offset + at)) from error


class FeatureParser:
    """Turns stretches of text into rows, numbering names across the blocks of one file."""

    def __init__(self, vw: bool) -> None:
        self._vw = vw
        self._names = Names(FIRST_NAMES)
        self._marks = np.empty(0, np.uint32)

    def parse(self, block: Block, lines: Lines) -> NamedSparse:
        if len(self._marks) < len(block.text) + SPARE_MARKS:
            self._marks = np.empty(len(block.text) + SPARE_MARKS, np.uint32)
        most = mark_separators(block.text, block.size, self._vw, self._marks) + 1
        starts = np.empty(len(lines.starts) + 1, np.int64)
        columns, values = np.empty(most, np.uint32), np.empty(most)
        given = (block.text, self._marks, lines.starts, lines.ends, self._vw)
        fresh = False
        while True:
            problem, at = parse_features(*given, self._names.table, starts, columns, values)
            if problem != TABLE_FULL:
                break
            grow = fresh or self._names.capacity < MOST_NAMES  # one block must always fit
            self._names, fresh = Names(self._names.capacity * (4 if grow else 1)), True
        if problem:
            raise block.error(problem, at)
        names = block.decoded(self._names)
        return NamedSparse(names, starts, columns[: starts[-1]], values[: starts[-1]])


class LabelledSparse(LabelledFile):
    def __init__(self, source: Source, *, vw: bool) -> None:
        source.head_text()  # refuses other encodings by name
        self._source, self._vw = source, vw
        self._spellings = Names(LABEL_SPELLINGS)
        tally = Tally(source, advice="Start each line with its class and a space.")
        counts, values = np.zeros(3, np.int64), 0
        for block, lines in self._scan():
            tally.add(lines.spellings)
            counts += lines.counts
            sample = block.text[: min(block.size, _SAMPLE)]
            values += int(np.count_nonzero(sample <= SPACE)) * block.size // len(sample)
        labels = tally.finish(self._spellings.decoded())
        self.labels, self.label_counts, self._codes = labels.names, labels.counts, labels.codes
        self.size = BYTES_PER_VALUE * values
        self.notes = labels.notes
        if counts[1]:
            self.notes.append(f"Left out {counted(counts[1], 'line')} with no label.")
        if counts[2]:
            self.notes.append(f"Ignored the importance weight of {counted(counts[2], 'line')}.")

    def pieces(self) -> Iterator[tuple[NamedSparse, Codes]]:
        return ahead(self._parse())

    def whole(self) -> tuple[NamedSparse, Codes]:
        pieces, codes = zip(*self._parse(), strict=True)
        return _joined(pieces), np.concatenate(codes)

    def _scan(self) -> Iterator[tuple[Block, Lines]]:
        room = room_for_lines(0)
        for buffer, size, offset in self._source.blocks():
            block = Block(self._source, np.frombuffer(buffer, np.uint8), size, offset)
            if 2 * len(room.starts) <= size:
                room = room_for_lines(len(buffer))
            problem, at = scan_lines(block.text, size, self._vw, self._spellings.table, room)
            if problem:
                raise block.error(problem, at)
            block.decoded(self._spellings)
            rows = room.counts[0]
            yield (
                block,
                Lines(room.starts[:rows], room.ends[:rows], room.spellings[:rows], room.counts),
            )

    def _parse(self) -> Iterator[tuple[NamedSparse, Codes]]:
        parser = FeatureParser(self._vw)
        for block, lines in self._scan():
            if len(self._spellings.decoded()) > len(self._codes):
                raise self._source.changed()
            codes = self._codes[lines.spellings]
            if not (keep := codes >= 0).all():
                lines = lines._replace(starts=lines.starts[keep], ends=lines.ends[keep])
                codes = codes[keep]
            if len(codes):
                yield parser.parse(block, lines), codes


def _joined(pieces: tuple[NamedSparse, ...]) -> NamedSparse:
    """One set of rows with one list of names."""
    index: dict[str, int] = {}
    starts = [np.zeros(1, np.int64)]
    values = np.concatenate([piece.values for piece in pieces])
    columns = np.empty(len(values), np.uint32)
    for _, sharing in groupby(pieces, lambda piece: id(piece.names)):
        group = list(sharing)
        renumbered = np.array([index.setdefault(n, len(index)) for n in group[0].names], np.uint32)
        for piece in group:
            starts.append(piece.starts[1:] + (at := starts[-1][-1]))
            columns[at : starts[-1][-1]] = renumbered[piece.columns]
    return NamedSparse(list(index), np.concatenate(starts), columns, values)
