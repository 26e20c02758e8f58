"""What a run says on standard error. It speaks at the end, so that a failed run says one line."""

import sys
from collections.abc import Iterable, Sequence
from typing import NoReturn

from . import _files


class Report:
    def __init__(self, quiet: bool, progress: bool | None) -> None:
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self.progress = on_terminal and not quiet if progress is None else progress
        self._quiet = quiet
        self._lines: list[str] = []

    def say(self, line: str) -> None:
        if not self._quiet:
            self._lines.append(line)

    def warn(self, line: str) -> None:
        self._lines.append(line)

    def finish(self, outputs: Sequence[tuple[str, Iterable[bytes]]]) -> NoReturn:
        status = _files.write(outputs)
        if sys.stderr is not None:
            try:
                sys.stderr.write("".join(f"{line}\n" for line in self._lines))
                sys.stderr.flush()
            except OSError:
                _files.abandon(sys.stderr)
        sys.exit(status)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def number_text(number: float) -> str:
    """The shortest text that reads back to the number, so that 7 and 7.0 are one cut."""
    return repr(float(number)).removesuffix(".0")
