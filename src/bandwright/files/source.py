"""A local file as bytes, gzipped or not, and the errors that name it."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bandwright.core.arrays import PADDING
from bandwright.core.errors import InputError

BLOCK_BYTES = 2 << 20
LONGEST_LINE = 16 << 20
NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8."


def shown(value: object, most: int = 60) -> str:
    """Quote a value for a one-line message."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return repr(text if len(text) <= most else text[:most] + "...")


def gist(error: BaseException) -> str:
    """The first line of a library's complaint."""
    return shown(str(error).strip().partition("\n")[0], 150)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Source:
    """A file that can be read from its start any number of times."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        name = os.fspath(path)
        self.name = name if name.isprintable() and name else repr(name)
        self.path = Path(name).absolute()
        self.gzipped = False
        if not os.path.exists(self.path):
            raise self.error("there is no such file. Give the path of a local file.")
        if not self.path.is_file():
            kind = "folder" if self.path.is_dir() else "pipe or device"
            raise self.error(f"this is a {kind}. Give the path of a regular file.")
        self.gzipped = self.head(2) == b"\x1f\x8b"
        if not self.head().removeprefix(codecs.BOM_UTF8).strip():
            raise self.error("the file is empty. Export it again.")

    def error(self, problem: str, *place: str) -> InputError:
        return InputError(f"{', '.join([self.name, *place])}: {problem}")

    def changed(self) -> InputError:
        return self.error("the file changed while it was read. Run again.")

    @contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        try:
            with gzip.open(self.path) if self.gzipped else self.path.open("rb") as stream:
                yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.error("the gzip data is cut short or damaged. Copy it again.") from error
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror}.") from error

    def head(self, size: int = 1 << 16) -> bytes:
        """The first bytes, or all of them if `size` is -1."""
        with self.open() as stream:
            return stream.read(size)

    def head_text(self, size: int = 1 << 16) -> str:
        head = self.head(size)
        try:
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(head)
        except UnicodeDecodeError as error:
            raise self.error(NOT_UTF8, self.line_at(error.start)) from error
        if "\0" in text[:4]:  # UTF-16 without a byte-order mark
            raise self.error(NOT_UTF8)
        return text

    def blocks(self) -> Iterator[tuple[bytearray, int, int]]:
        """Yield (buffer, size, offset in the file), where `buffer[:size]` is whole lines.

        The buffer is reused. A last line gets its line end, and a byte-order mark is left out.
        """
        with self.open() as stream:
            offset = stream.seek(3 if stream.read(3) == codecs.BOM_UTF8 else 0)
            buffer, filled = bytearray(BLOCK_BYTES + PADDING), 0
            while read := stream.readinto(memoryview(buffer)[filled:-PADDING]):
                filled += read
                if size := _after_last_line(buffer, filled):
                    rest = buffer[size:filled]
                    yield buffer, size, offset
                    buffer[: len(rest)] = rest
                    offset, filled = offset + size, len(rest)
                elif filled >= LONGEST_LINE:
                    problem = f"a line may hold {LONGEST_LINE >> 20} MB at most. Check --format."
                    raise self.error(problem, self.line_at(offset))
                elif filled == len(buffer) - PADDING:
                    buffer = buffer + bytes(filled)
            if filled:
                buffer[filled] = ord("\n")
                yield buffer, filled + 1, offset

    def plain_blocks(self) -> Iterator[bytes]:
        """Blocks of whole lines, in which every line ends with a line feed alone."""
        for buffer, size, _ in self.blocks():
            yield bytes(memoryview(buffer)[:size]).replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def line_at(self, offset: int) -> str:
        """Name the line that holds a byte. It reads the file again, so it is for errors only."""
        line = 1
        with self.open() as stream:
            text = io.TextIOWrapper(stream, "latin-1", newline="")  # type: ignore[type-var]
            while (found := text.readline(LONGEST_LINE)) and (offset := offset - len(found)) >= 0:
                line += 1
        return f"line {line:,}"


def _after_last_line(buffer: bytearray, filled: int) -> int:
    """Where the last whole line ends. A final carriage return may be half of a line end."""
    feed = buffer.rfind(b"\n", 0, filled)
    return max(feed, buffer.rfind(b"\r", feed + 1, filled - 1)) + 1
