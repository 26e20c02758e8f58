"""The package as installed: its names, its imports, its extras, and its instruction sets."""

import ast
import importlib
import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import ultralink as ul

ROOT = Path(__file__).parent.parent
OPTIONAL = ["click", "dask", "distributed", "matplotlib", "pandas", "polars", "scipy", "sklearn"]


def run_without_extras(code):
    """A None in `sys.modules` makes the import fail as if the package were absent."""
    hide = f"import sys; sys.modules.update(dict.fromkeys({[*OPTIONAL, 'tqdm']}))"
    command = [sys.executable, "-c", f"{hide}\nimport ultralink as ul\n{code}"]
    return subprocess.run(command, capture_output=True, text=True)


def test_importing_loads_nothing():
    result = run_without_extras("print({'numpy', 'ultralink._core'} & set(sys.modules))")
    assert result.stdout.strip() == "set()"


def test_type_checkers_see_what_loads_at_run_time():
    source = ast.parse(Path(ul.__file__).read_text("utf-8"))
    checked = next(node for node in source.body if isinstance(node, ast.If)).body
    imports = [node for node in checked if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: node.module for node in imports for alias in node.names}
    assert homes == ul._HOMES | dict.fromkeys(ul._SUBMODULES)
    assert sorted(ul.__all__) == sorted(ul._HOMES)
    assert set(ul.__all__) <= set(dir(ul))


def test_every_public_module_is_a_listed_submodule():
    found = {path.stem for path in Path(ul.__file__).parent.iterdir() if path.name[0] not in "_."}
    assert found - {"cli", "py"} == set(ul._SUBMODULES)


@pytest.mark.parametrize("home", ["", *(f".{name}" for name in ul._SUBMODULES)])
def test_every_public_name_has_a_docstring(home):
    module = importlib.import_module(f"ultralink{home}")
    assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="clustre"):
        _ = ul.clustre


def test_the_version_is_cargos():
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))
    assert ul.__version__ == manifest["workspace"]["package"]["version"]


def test_the_main_job_and_help_need_only_numpy():
    result = run_without_extras(
        "import pydoc; assert 'cluster_many' in pydoc.plaintext.document(ul)\n"
        "tree = ul.cluster([[0], [1], [2], [7]], 'complete', labels=list('abcd'))\n"
        "print(tree.to_newick(), float(ul.gromov_hausdorff(tree, tree)))"
    )
    assert result.stdout.split() == ["(d:7,(a:1,b:1,c:1):6);", "0.0"], result.stderr


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        ("cli", "ul.io"),
        ("cli", "from ultralink.cli import main; main()"),
        ("dask", "ul.dask"),
        ("plot", "ul.cluster([[1], [2]]).plot()"),
        ("progress", "ul.cluster([[1], [2]], progress=True)"),
        ("scipy", "ul.pdist([[1], [2]], 'seuclidean')"),
        ("sklearn", "ul.sklearn"),
    ],
)
def test_a_missing_package_names_its_extra(extra, code):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert extra in project["optional-dependencies"]
    assert extra in project["optional-dependencies"]["all"][0]
    result = run_without_extras(code)
    assert result.returncode == 1
    assert f'pip install ".[{extra}]"' in result.stderr.splitlines()[-1]


def test_every_engine_gives_the_same_bits_on_each_instruction_set_and_one_thread():
    def digests(**variables):
        command = [sys.executable, ROOT / "tests" / "digests.py"]
        return subprocess.check_output(command, env=os.environ | variables, text=True).splitlines()

    expected = digests()
    assert len(expected) > 50
    assert digests(ULTRALINK_SIMD="avx2") == expected
    assert digests(ULTRALINK_SIMD="baseline", OMP_NUM_THREADS="1") == expected


def test_the_demo_shows_ours_unchanged_and_scipys_changed(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[-2:]]
    assert [(row[0], row[-1]) for row in rows] == [("ultralink", "unchanged"), ("SciPy", "changed")]
