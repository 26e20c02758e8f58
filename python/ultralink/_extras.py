"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Around imports: if a package is missing, name the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as missing:
        raise ModuleNotFoundError(
            f"{feature} needs the package {missing.name!r}, which comes with the extra {extra!r}: "
            f'in ultralink\'s source folder, run pip install ".[{extra}]"',
            name=missing.name,
        ) from missing
