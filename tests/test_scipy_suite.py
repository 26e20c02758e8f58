"""SciPy's own installed tests of hierarchical clustering, with our `linkage` in place of theirs.

They run in a process of their own, which loads this file as a plugin: SciPy's test configuration
changes global state.
"""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from scipy.cluster import hierarchy

import ultralink as ul

CALLS = Counter()


def pytest_load_initial_conftests():
    """Before SciPy's tests import `linkage`. `single`, `ward` and `fclusterdata` then call ours."""
    from scipy._lib import _array_api

    def linkage(*args, **options):
        CALLS["linkage"] += 1
        return ul.linkage(*args, **options)

    # SciPy's tests look up here which kinds of array a function is meant to take.
    capabilities = _array_api.xp_capabilities_table
    capabilities[linkage] = capabilities[hierarchy.linkage]
    hierarchy.linkage = linkage


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"calls of ultralink.linkage: {CALLS['linkage']}")


def test_scipys_hierarchy_tests_pass(tmp_path):
    (suite,) = Path(hierarchy.__file__).parent.rglob("test_hierarchy.py")
    report = tmp_path / "report.xml"
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    command = ["-m", "pytest", suite, "-q", f"--junitxml={report}", f"--rootdir={tmp_path}"]
    plugins = ["-p", Path(__file__).stem, "-p", "no:cacheprovider", "--assert=plain"]
    run = subprocess.run(
        [sys.executable, *command, *plugins],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    cases = list(ElementTree.parse(report).iter("testcase"))
    assert len(cases) > 100
    of_linkage = [case for case in cases if case.get("classname").endswith("TestLinkage")]
    assert len(of_linkage) > 10
    assert all(case.find("skipped") is None for case in of_linkage)
    assert int(run.stdout.split("calls of ultralink.linkage: ")[1].split()[0]) > 100
