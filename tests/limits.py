"""Probes of every long call, run by hand on Linux: ``python tests/limits.py --help``.

``interrupt`` sends Ctrl-C at moments spread over each call, and prints the slowest answer.
``memory`` runs each call under rising limits on its address space, until it fits. Each must end in
MemoryError or a result. The exit status is 1 if a promise is broken.
"""

import argparse
import ctypes
import os
import resource
import signal
import sys
import time
import traceback
from pathlib import Path

from long_jobs import jobs

DONE, REFUSED, FAILED = 0, 10, 11
PROMISED_SECONDS = 0.2


def in_child(work, *arguments):
    """The exit status of a forked process that runs `work`: negative if a signal ended it."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        status = work(*arguments)
    except MemoryError:
        status = REFUSED
    except BaseException:
        traceback.print_exc(limit=-1)
        status = FAILED
    sys.stdout.flush()
    os._exit(status)


def under_cap(call, room):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + room, used + room))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    call()
    return DONE


def probe_memory(name, prepare, factor=1.25):
    call, room, faults = prepare(), 16 << 20, []
    # What the allocator has kept from the preparation would be room that the cap does not count.
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
    while (status := in_child(under_cap, call, room)) != DONE and room < 1 << 36:
        if status != REFUSED:
            faults.append(f"status {status} with {room >> 20} MB")
        room = int(room * factor)
    print(f"{name:22} fits in {room >> 20:5} MB  {', '.join(faults)}")
    return FAILED if faults or status != DONE else DONE


def probe_interrupt(name, prepare, moments=5):
    call = prepare()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.perf_counter()
    call()
    whole, delays = time.perf_counter() - start, [0.0]
    for moment in range(moments):
        wait = whole * (moment + 0.5) / moments
        start = time.perf_counter()
        try:
            signal.setitimer(signal.ITIMER_REAL, wait)
            call()
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - start - wait)
    print(f"{name:22} takes {whole:5.2f} s, answers within {max(delays):.3f} s")
    return FAILED if max(delays) > PROMISED_SECONDS else DONE


def main():
    probes = {"interrupt": probe_interrupt, "memory": probe_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe", choices=probes)
    parser.add_argument("names", nargs="*", help="jobs of long_jobs.py; by default all")
    parser.add_argument("--size", type=float, default=1)
    given = parser.parse_intermixed_args()
    known = jobs(given.size)
    statuses = [in_child(probes[given.probe], name, known[name]) for name in given.names or known]
    sys.exit(any(statuses))


if __name__ == "__main__":
    main()
