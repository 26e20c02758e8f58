"""The command ``ultralink``. Nothing heavy is imported until a subcommand runs."""

import sys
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
    command(arguments, prog_name="ultralink")
