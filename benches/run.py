"""Race ultralink against its peers, check that the answers agree, and print a table per suite.

Each module in suites/ has a function `races(seed)` that yields `Race`s.
"""

import argparse
import importlib
import sys
from pathlib import Path

from race import Result, measure

HERE = Path(__file__).parent
HEADER = (
    "| work | ours | peak MB | peer | its time | ratio | target |\n|---|--:|--:|---|--:|--:|---|"
)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def table_row(result: Result) -> str:
    race = result.race
    limits = [(race.target, "×"), (race.max_seconds, " s"), (race.max_megabytes, " MB")]
    target = ", ".join(f"{limit:,.6g}{unit}" for limit, unit in limits if limit is not None)
    cells = [
        race.name,
        duration(result.seconds),
        f"{result.megabytes:,.0f}",
        race.peer_name,
        duration(result.peer_seconds),
        "" if result.ratio is None else f"{result.ratio:,.1f}×",
        target
        + ("" if result.meets_target else " **missed**")
        + ("" if result.agrees else " **answers differ**"),
    ]
    return "| " + " | ".join(cells) + " |"


def main() -> int:
    suites = sorted(path.stem for path in (HERE / "suites").glob("*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"any of {', '.join(suites)}; all by default")
    parser.add_argument("-k", default="", metavar="TEXT", help="only races with this in their name")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sys.path.append(str(HERE.parent / "tests"))
    all_agree = True
    for suite in options.suite or suites:
        print(f"\n## {suite}\n\n{HEADER}")
        for race in importlib.import_module(f"suites.{suite}").races(options.seed):
            if options.k in race.name:
                result = measure(race)
                all_agree &= result.agrees
                print(table_row(result), flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
