"""The benchmark's tables, and their places in the docs: a section for each suite."""

import re
from pathlib import Path

from race import Result

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
# Its hundreds of rows would bury the rest.
OWN_PAGES = {"breadth": PAGE.with_name("benchmarks-breadth.md")}
COLUMNS = ["work", "ours", "peak MB", "peer", "its time", "ratio", "target"]
HEADER = f"| {' | '.join(COLUMNS)} |\n|---|--:|--:|---|--:|--:|---|"

Row = dict[str, str]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    seconds = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:g} {unit}"


def row_of(result: Result) -> Row:
    race = result.race
    limits = [(race.target, "×"), (race.max_seconds, " s"), (race.max_megabytes, " MB")]
    target = ", ".join(f"{round(limit, 2):,g}{unit}" for limit, unit in limits if limit is not None)
    cells = [
        race.name,
        duration(result.seconds),
        "" if result.megabytes is None else f"{result.megabytes:,.0f}",
        race.peer_name,
        duration(result.peer_seconds),
        "" if result.ratio is None else f"{result.ratio:,.1f}×",
        target
        + ("" if result.meets_target else " **missed**")
        + ("" if result.agrees else " **answers differ**"),
    ]
    return dict(zip(COLUMNS, cells, strict=True))


def line(row: Row) -> str:
    return f"| {' | '.join(row.values())} |"


def _section(suite: str, page: str) -> re.Match[str] | None:
    return re.search(rf"^## Suite `{suite}`\n.*?(?=\n## |\Z)", page, re.MULTILINE | re.DOTALL)


def read(suite: str) -> list[Row]:
    """The rows that the page has for a suite."""
    section = _section(suite, OWN_PAGES.get(suite, PAGE).read_text("utf-8"))
    lines = re.findall(r"^\|(.*)\|$", section[0] if section else "", re.MULTILINE)
    return [dict(zip(COLUMNS, map(str.strip, text.split("|")), strict=True)) for text in lines[2:]]


def write(suite: str, summary: str, rows: list[Row]) -> None:
    """Replace a suite's section, or add it at the end."""
    page = OWN_PAGES.get(suite, PAGE)
    text = page.read_text("utf-8")
    new = "\n".join([f"## Suite `{suite}`\n\n{summary}\n", HEADER, *map(line, rows), ""])
    old = _section(suite, text)
    text = text[: old.start()] + new + text[old.end() :] if old else f"{text}\n{new}"
    page.write_text(text, "utf-8")
