"""A run's outputs: checked before the work, and then written all or not at all."""

import errno
import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from ..io._output import staged, write_chunks

# What a shell reports for a command that a closed pipe ended.
_CLOSED_PIPE = 141


def _status(path: str, dash: IO[Any] | None) -> os.stat_result | None:
    try:
        if path != "-":
            return os.stat(path)
        return None if dash is None else os.fstat(dash.fileno())
    except (OSError, ValueError):
        return None


def _leads_to(path: str, stream: IO[Any] | None) -> bool:
    """Whether the path is another name, such as /dev/stdout, for the stream's file or pipe."""
    status, other = _status(path, None), _status("-", stream)
    if status is None or other is None or stat.S_ISCHR(status.st_mode):
        return False
    return os.path.samestat(status, other)


def _is_standard_output(path: str) -> bool:
    return path == "-" or _leads_to(path, sys.stdout)


def _is_special(path: str) -> bool:
    """Whether it is a pipe, a device or standard error, which is written to and never replaced."""
    status = _status(path, None)
    return status is not None and (not stat.S_ISREG(status.st_mode) or _leads_to(path, sys.stderr))


@contextmanager
def _blamed_on(path: str) -> Iterator[None]:
    """Name the user's path in an error, not the draft's."""
    try:
        yield
    except OSError as error:
        name = "standard output" if path == "-" else path
        raise OSError(error.errno, error.strerror or str(error), name) from None


def check(inputs: Sequence[str | None], outputs: Mapping[str, str | None]) -> None:
    """Refuse outputs, given by flag, that are an input or each other, or can't be written."""
    if inputs.count("-") > 1:
        raise ValueError("standard input can be read only once")
    read = [(path, _status(path, sys.stdin)) for path in inputs if path is not None]
    taken: dict[object, str] = {}
    for flag, path in outputs.items():
        if path is None:
            continue
        standard = _is_standard_output(path)
        name = "standard output" if path == "-" else f"{flag} {path}"
        status = _status(path, sys.stdout)
        for source, other in read:
            if (
                status
                and other
                and stat.S_ISREG(status.st_mode)
                and os.path.samestat(status, other)
            ):
                source = "on standard input" if source == "-" else source
                raise ValueError(f"{name} would overwrite the input {source}; choose another file")
        if not standard:
            _check_writable(path)
        if standard or not _is_special(path):
            identity = (status.st_dev, status.st_ino) if status else os.path.realpath(path)
            if (first := taken.setdefault("-" if standard else identity, flag)) != flag:
                shared = "standard output" if standard else path
                raise ValueError(f"{first} and {flag} would both be written to {shared}")


def _check_writable(path: str) -> None:
    with _blamed_on(path):
        if os.path.isdir(path) or not os.path.basename(path):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        with suppress(FileNotFoundError):
            os.stat(path)
            if not os.access(path, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_special(path):
            tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()


def write(outputs: Sequence[tuple[str, Iterable[bytes]]]) -> int:
    """Write drafts, then streams, then put the drafts in place, and return the exit status.

    A reader that stops early, such as `head`, costs none of the files.
    """
    streams = [item for item in outputs if _is_standard_output(item[0]) or _is_special(item[0])]
    status = 0
    with ExitStack() as drafts:
        for path, chunks in outputs:
            if not any(path == stream for stream, _ in streams):
                with _blamed_on(path):
                    write_chunks(drafts.enter_context(staged(path)), chunks)
        for path, chunks in streams:
            try:
                with _blamed_on(path):
                    _write_stream(path, chunks)
            except BrokenPipeError:
                status = _CLOSED_PIPE
    return status


def _write_stream(path: str, chunks: Iterable[bytes]) -> None:
    if not (_is_standard_output(path) or _leads_to(path, sys.stderr)):
        write_chunks(path, chunks)
        return
    stream = sys.stdout if _is_standard_output(path) else sys.stderr
    if stream is None:
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    try:
        stream.buffer.writelines(chunks)
        stream.buffer.flush()
    except OSError:
        abandon(stream)
        raise


def abandon(stream: IO[Any]) -> None:
    """Point a failed stream at nothing, or Python would fail again as it flushes at exit."""
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), stream.fileno())
