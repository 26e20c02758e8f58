"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ._extras import needs_extra

Report = Callable[[str, int, int], None]
"""Takes the phase, its finished steps and its total."""


@contextmanager
def progress_bar(shown: bool) -> Iterator[Report | None]:
    """Yield the callback that the core reports to, or None for no bar."""
    if not shown:
        yield None
        return
    with needs_extra("progress", "progress=True"):
        from tqdm.auto import tqdm

    with tqdm(bar_format="{l_bar}{bar}| {elapsed}<{remaining}", total=1) as bar:

        def report(phase: str, done: int, total: int) -> None:
            if phase != bar.desc:
                bar.set_description_str(phase, refresh=False)
                bar.reset(total=max(total, 1))
            bar.update(done - bar.n)

        yield report
        bar.update(bar.total - bar.n)
