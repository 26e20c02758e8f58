"""The README and docs/: their examples run, their links resolve, and the reference is complete."""

import importlib
import inspect
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import ultralink as ul

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
each_page = pytest.mark.parametrize(
    "page", [README, ROOT / "CHANGELOG.md", *MANUAL], ids=lambda page: page.name
)

# A text block straight after an example is what that example prints.
BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
SET_UP = re.compile(r"^(make|pip install) .*$", re.MULTILINE)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    return re.findall(r"\]\((?!https?://)([^)]+)\)", prose(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_examples_run(page, tmp_path, monkeypatch, capfd):
    text = page.read_text("utf-8")
    assert "```" not in prose(page), "a code block is indented or not closed"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        lines_above = text.count("\n", 0, block.start("code"))
        if block["language"] == "python":
            exec(compile("\n" * lines_above + block["code"], page, "exec"), namespace)
        elif block["language"] == "sh":
            script = SET_UP.sub("", block["code"])
            subprocess.run([shutil.which("bash"), "-euo", "pipefail", "-c", script], check=True)
        else:
            assert block["language"] == "text", f"line {lines_above}: use python, sh or text"
        printed = capfd.readouterr().out
        if block["shown"]:
            assert printed.split() == block["shown"].split(), f"the block at line {lines_above}"
    plt.close("all")


@each_page
def test_links_resolve(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_set_up_commands_can_work(page):
    """The package is on no index, so its bare name would find nothing, or a stranger's."""
    text = page.read_text("utf-8")
    assert not re.search(r"install [\"']?ultralink(\[.*?\])?(?![\[\w]| @)", text)
    makefile = (ROOT / "Makefile").read_text("utf-8")
    for target in re.findall(r"(?:^|`)make (\w+)(?=`|$|  | ARGS)", text, re.MULTILINE):
        assert f"\n{target}:" in makefile


def test_the_readme_lists_every_page():
    listed = {(ROOT / link.partition("#")[0]) for link in links(README)}
    assert set(MANUAL) <= listed


def reference():
    """For each heading of the reference, the first cell of each row of its tables, in pieces."""
    sections = re.split(r"^## `?(.*?)`?\n", prose(ROOT / "docs" / "api.md"), flags=re.MULTILINE)
    return {
        heading: re.findall(r"`(\w+)(\(.*?\))?`", "".join(re.findall(r"\n\|[^|]*", body)))
        for heading, body in zip(sections[1::2], sections[2::2], strict=True)
    }


def parameters(function):
    """A signature as the reference writes it: no annotations and no `self`."""
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return text.replace("'", '"')


@pytest.mark.parametrize(
    "home", ["ultralink", "Dendrogram", *(f"ultralink.{name}" for name in ul._SUBMODULES)]
)
def test_the_reference_has_every_public_name_and_signature(home):
    if home == "Dendrogram":
        owner = ul.Dendrogram
        public = [name for name in dir(owner) if not name.startswith("_")]
    else:
        owner = importlib.import_module(home)
        public = owner.__all__
    listed = dict(reference()[home])
    assert sorted(listed) == sorted(public)
    for name, shown in listed.items():
        value = getattr(owner, name)
        if shown or (callable(value) and not inspect.isclass(value)):
            assert name + shown == name + parameters(value)
