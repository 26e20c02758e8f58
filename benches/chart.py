"""Draw docs/images/speed.png from the headline rows of docs/benchmarks.md."""

import sys

from matplotlib.figure import Figure

import report

PICTURE = report.PAGE.parent / "images" / "speed.png"

# For each group of bars: its suite, the name of the row, and the label.
HEADLINES = {
    "from a distance matrix": [
        ("matrix", "single, 3-D blobs, n = 12,000", "single, 12,000 points"),
        ("matrix", "average, 3-D blobs, n = 12,000", "average, 12,000 points in 3-D"),
        ("matrix", "average, 50-D Gaussian, n = 12,000", "average, 12,000 points in 50-D"),
        ("matrix", "complete, allele counts, n = 8,000", "complete, 8,000 points, heavy ties"),
    ],
    "from observations": [
        ("spatial", "single: blobs 1,000,000×3", "single, 1,000,000 × 3"),
        ("observations", "single, 10,000 × 384 float32, blobs", "single, 10,000 × 384"),
        ("spatial", "ward: blobs 30,000×3", "Ward, 30,000 × 3"),
        ("observations", "average, cosine, 10,000 × 384 float32", "average, cosine, 10,000 × 384"),
    ],
    "distances alone": [
        ("observations", "pdist, hamming, 3,000 × 1,748 alleles", "Hamming, 3,000 × 1,748"),
    ],
}


def find(suite: str, name: str) -> report.Row:
    for row in report.read(suite):
        if row["work"] == name:
            return row
    sys.exit(f"{report.PAGE.name} lacks {name!r}: run benches/run.py {suite} --write")


def ratio(row: report.Row) -> float:
    return float(row["ratio"].removesuffix("×").replace(",", ""))


def note(row: report.Row) -> str:
    return f"{row['ratio']}  ({row['ours']} against {row['its time']} for {row['peer']})"


def main() -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    ax = figure.subplots()
    labels, ratios = [], []
    for number, (group, headlines) in enumerate(HEADLINES.items()):
        rows = [find(suite, name) for suite, name, _ in headlines]
        places = range(len(labels), len(labels) + len(rows))
        labels += [label for _, _, label in headlines]
        ratios += map(ratio, rows)
        widths = [ratio(row) - 1 for row in rows]
        bars = ax.barh(places, widths, left=1, height=0.7, color=f"C{number}", label=group)
        ax.bar_label(bars, list(map(note, rows)), padding=5, fontsize=9)
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100, 200, 500) if tick <= 2 * max(ratios)]
    # The room on the right is for the notes.
    ax.set(xscale="log", xlim=(min(1, *ratios), max(ratios) ** 1.6))
    ax.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    ax.set_yticks(range(len(labels)), labels)
    ax.invert_yaxis()
    ax.minorticks_off()
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_xlabel("the peer's time ÷ ultralink's (log scale)")
    figure.legend(loc="outside upper center", ncols=len(HEADLINES), frameon=False)
    figure.savefig(PICTURE, dpi=120)


if __name__ == "__main__":
    main()
