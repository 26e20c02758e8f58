"""Threads, fork, Ctrl-C, progress and memory. No test here depends on how long anything takes.

`limits.py` measures the delay after Ctrl-C, and tries every job under many memory limits.
"""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import ultralink as ul
from oracle import METHODS
from ultralink import theory

POINTS = np.random.default_rng(0).integers(0, 30, size=(1600, 3)).astype(float)
DISTANCES = ul.pdist(POINTS)
TREE = ul.cluster(POINTS)
# Each is long enough for the worker threads.
CALLS = {
    "observations": lambda **more: ul.cluster(POINTS, "ward", **more).heights,
    "matrix": lambda **more: ul.cluster(DISTANCES, "average", "precomputed", **more).heights,
    "many": lambda **more: ul.cluster_many([POINTS] * 3, **more)[2].heights,
    "pdist": lambda **more: ul.pdist(POINTS, **more),
    "spanning tree": lambda **more: ul.spanning_tree(POINTS, **more).edges,
    "resample": lambda **more: theory.resample(POINTS, trials=3, **more).movement,
    "comparison": lambda **more: ul.gromov_hausdorff_matrix([TREE, [1.0], TREE], **more).upper,
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals or /proc")

PRELUDE = """
import os, signal, sys, threading
import numpy as np
import ultralink as ul
points = np.random.default_rng(0).random((1600, 3))
"""


def run(code, **variables):
    """The output of a new interpreter. A hang fails the test."""
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + code],
        cwd=Path(__file__).parent,
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_python_threads_share_inputs_and_trees():
    calls = [*CALLS.values(), TREE.cophenetic, lambda: TREE.cophenetic(range(1600), 0)]
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda call: call(), calls * 3))
    for result, expected in zip(results, [call() for call in calls] * 3, strict=True):
        assert np.array_equal(result, expected)


@pytest.mark.parametrize(
    "call",
    [CALLS["observations"], CALLS["matrix"], CALLS["pdist"], TREE.cophenetic],
)
def test_the_gil_is_released(call):
    """With so long a switch interval, the other thread runs only if this one lets go."""
    call()
    go, ran, interval = threading.Event(), [], sys.getswitchinterval()
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(1000):
            call()
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@on_linux
def test_a_forked_child_works_even_if_its_parent_was_busy():
    run("""
def work():
    return ul.cluster(points, "average", threads=2)
expected = work()
def keep_busy():
    while True:
        work()
threading.Thread(target=keep_busy, daemon=True).start()
for _ in range(5):
    if (child := os.fork()) == 0:
        signal.alarm(100)
        os._exit(work() != expected)
    assert os.waitpid(child, 0)[1] == 0
""")


def test_the_interpreter_exits_while_a_daemon_thread_works():
    run("""
started = threading.Event()
def keep_busy():
    while True:
        ul.cluster(points, "average")
        started.set()
threading.Thread(target=keep_busy, daemon=True).start()
started.wait()
""")


@on_linux
def test_ctrl_c_ends_calls_that_would_take_hours():
    run("""
wide = np.random.default_rng(0).random((300_000, 40), dtype=np.float32)
matrix, expected = ul.pdist(points), ul.cluster(points)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for call in [
    lambda: ul.cluster(wide, "single", "minkowski", p=2.5, threads=1),
    lambda: ul.spanning_tree(wide, "canberra", threads=1),
    lambda: ul.linkage(wide, "centroid"),
    lambda: ul.cluster_many([matrix] * 100_000, "hausdorff", "precomputed"),
    lambda: ul.theory.perturb(points, "average", noise=0.1, trials=10**6),
]:
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.4)
        call()
    except KeyboardInterrupt:
        assert ul.cluster(points) == expected
    else:
        sys.exit("the call ended by itself")
""")


@on_linux
@pytest.mark.parametrize(
    ("variable", "setup", "threads", "expected"),
    [
        ("1", "", None, 1),
        ("1,4", "", None, 1),
        ("1", "", 3, 3),
        ("many", "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", None, 1),
    ],
)
def test_the_number_of_threads(variable, setup, threads, expected):
    code = f"""
{setup}
before = len(os.listdir("/proc/self/task"))
ul.cluster(points, threads={threads})
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert int(run(code, OMP_NUM_THREADS=variable)) == expected


@each_call
def test_progress_goes_to_standard_error_and_changes_nothing(call, capsys):
    expected = call()
    assert capsys.readouterr() == ("", "")
    assert np.array_equal(call(progress=True), expected)
    out, error = capsys.readouterr()
    assert (out, "100%" in error) == ("", True)


@pytest.mark.parametrize("ties", ["merge", "break"])
@pytest.mark.parametrize("method", METHODS)
def test_large_input_is_never_modified(method, ties):
    for data, metric in (POINTS, None), (DISTANCES, "precomputed"):
        copy = data.copy()
        ul.cluster(copy, method, metric, ties=ties)
        assert np.array_equal(copy, data)


MILLION = np.arange(1e6)[:, None]
# Views of one number: they take no memory until copied.
VAST = np.broadcast_to(1.0, 10**6 * (10**6 - 1) // 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ul.cluster(MILLION, "average"),
        lambda: ul.cluster(MILLION, "hausdorff"),
        lambda: ul.cluster(MILLION, "single", "seuclidean"),
        lambda: ul.cluster(VAST, metric="precomputed"),
        lambda: ul.cluster(np.broadcast_to(1, VAST.shape), metric="precomputed"),
        lambda: ul.cluster(np.broadcast_to(np.float16(1), (10**6, 10**7))),
        lambda: ul.cluster_many([MILLION[:5], MILLION], "complete"),
        lambda: ul.pdist(MILLION),
        lambda: ul.linkage(MILLION, "average"),
        lambda: ul.linkage(MILLION, optimal_ordering=True),
        lambda: ul.sklearn.AgglomerativeClustering(linkage="average").fit(MILLION),
        lambda: ul.cluster(MILLION).cophenetic(),
        lambda: ul.gromov_hausdorff(VAST, [1.0]),
        lambda: theory.perturb(MILLION, noise=1),
    ],
)
def test_a_job_too_large_is_refused_with_its_size(call):
    with pytest.raises(MemoryError, match=r"needs \d{4,}\.\d GB"):
        call()


@pytest.mark.parametrize(
    "call", [ul.cluster, ul.linkage, lambda *job: ul.cluster_many([job[0]], job[1])]
)
def test_the_refusal_gives_the_way_round(call):
    with pytest.raises(MemoryError, match="max_height"):
        call(MILLION, "average")


def test_more_rows_than_the_limit_are_refused():
    n = 2**30 + 1
    for data, metric in [
        (np.broadcast_to(0.0, (n, 100)), None),
        (sparse.coo_array((n, n)), "precomputed"),
    ]:
        with pytest.raises(ValueError, match=f"limit of {n - 1}"):
            ul.cluster(data, metric=metric)


@on_linux
def test_a_limit_on_the_address_space_gives_memory_errors():
    output = run("""
import limits
known = limits.jobs(0.1)
for name in "plane", "graph, complete", "average", "from_linkage":
    assert limits.in_child(limits.probe_memory, name, known[name], 1.5) == limits.DONE
""")
    assert [int(line.split()[-2]) > 16 for line in output.splitlines()] == [True] * 4
