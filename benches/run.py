"""Race ultralink against its peers, check that the answers agree, and print a table per suite.

Each module in suites/ has a function `races(seed)` that yields `Race`s.
"""

import argparse
import importlib
import sys
from multiprocessing import get_context
from pathlib import Path

import report
from race import measure

HERE = Path(__file__).parent


def parse_options(suites: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"any of {', '.join(suites)}; all by default")
    parser.add_argument(
        "-k", action="append", metavar="TEXT", help="only races with this in their name; repeatable"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--write",
        action="store_true",
        help="put each suite's table in the docs; with -k, its other rows stay",
    )
    options = parser.parse_args()
    if unknown := set(options.suite) - set(suites):
        parser.error(f"no suite {min(unknown)!r}: choose from {', '.join(suites)}")
    return options


def run_suite(suite: str, options: argparse.Namespace) -> None:
    """Exits with 1 if any answers differ."""
    sys.path.append(str(HERE.parent / "tests"))
    module = importlib.import_module(f"suites.{suite}")
    written = {row["work"]: row for row in report.read(suite)}
    rows, all_agree = [], True
    print(f"\n## {suite}\n\n{report.HEADER}")
    for race in module.races(options.seed):
        if any(text in race.name for text in options.k or [""]):
            result = measure(race)
            all_agree &= result.agrees
            rows.append(report.row_of(result))
            print(report.line(rows[-1]), flush=True)
        elif race.name in written:
            rows.append(written[race.name])
    if options.write and rows:
        report.write(suite, (module.__doc__ or "").strip(), rows)
    sys.exit(0 if all_agree else 1)


def main() -> int:
    suites = sorted(path.stem for path in (HERE / "suites").glob("*.py"))
    options = parse_options(suites)
    failed = False
    for suite in options.suite or suites:
        # A process each: starting a local Dask cluster sets OMP_NUM_THREADS=1 for all that follows.
        process = get_context("spawn").Process(target=run_suite, args=(suite, options))
        process.start()
        process.join()
        failed |= process.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
