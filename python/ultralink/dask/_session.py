"""Handing task graphs to a client."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import dask
import distributed

# Results that one task of a reduction combines.
_FAN_IN = 8


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A call to be made on a worker, once the tasks among its arguments are done."""
    return dask.delayed(function)(*arguments)  # type: ignore[attr-defined]


def reduced(combine: Callable[..., Any], parts: Sequence[Any]) -> Any:
    """A tree of tasks, each of which combines a few results."""
    while len(parts) > 1:
        parts = [task(combine, *parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
    return parts[0]


class Session:
    """A client, and whether to show its progress."""

    def __init__(self, client: Any, progress: bool) -> None:
        if client is None:
            try:
                client = distributed.get_client()
            except ValueError:
                raise ValueError(
                    "there is no Dask client: pass client=, or create one with distributed.Client()"
                ) from None
        if not isinstance(client, distributed.Client):
            raise TypeError(f"client must be a distributed.Client, not {type(client).__name__}")
        self.client: Any = client
        self.progress = progress

    def slots(self) -> int:
        """How many tasks can run at once. An adaptive cluster may have no worker yet."""
        return max(sum(self.client.nthreads().values()), 2)

    def start(self, tasks: Sequence[Any]) -> list[Any]:
        """Futures, which keep their results on the workers."""
        with warnings.catch_warnings():
            # Data in the graph can be sent again when a worker dies. Scattered data cannot.
            warnings.filterwarnings("ignore", "Sending large graph")
            return list(self.client.compute(list(tasks)))

    def run(self, tasks: Sequence[Any]) -> list[Any]:
        """The results. If waiting ends early, the work is dropped."""
        futures = self.start(tasks)
        try:
            if self.progress and futures:
                address = self.client.scheduler.address
                distributed.progress(futures, notebook=False, scheduler=address)  # type: ignore[no-untyped-call]
            return list(self.client.gather(futures))
        finally:
            for future in futures:
                future.release()
