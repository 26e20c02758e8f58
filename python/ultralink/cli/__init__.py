"""The command ``ultralink``. Nothing heavy is imported until a subcommand runs."""

import signal
import sys
import threading
from collections.abc import Sequence

from .._extras import needs_extra

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command on `arguments`, by default those of the process, and exit."""
    try:
        with needs_extra("cli", "the command"):
            from ._commands import command
    except ModuleNotFoundError as missing:
        sys.exit(f"Error: {missing}")
    if threading.current_thread() is threading.main_thread():
        # A job scheduler stops a job with SIGTERM: unwind, so that no draft is left behind.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    command(arguments, prog_name="ultralink")
