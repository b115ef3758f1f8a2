"""Plot what `layoutcts bench --against SPEC --json` printed: python docs/plot_speed.py RESULT.json... OUT.png"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

COLOURS = {"JIT or other tuned": "#2166ac", "ref or simple": "#d95f02"}
PANELS = {
    "Reorder": ("reorder", "bytes", "GB/s"),
    "Binary": ("binary", "bytes", "GB/s"),
    "Inner product": ("inner_product", "flops", "GFLOP/s"),
}


def name(backend):
    return f"{backend['name']} {backend['version']}"


def kernel_class(row):
    return list(COLOURS)[row["against_kernel"].startswith(("ref", "simple")) if row["against_kernel"] else 0]


def draw_panel(axes, result, title):
    op, amount, unit = PANELS[title]
    rows = [row for row in result["cases"] if row["op"] == op and row["seconds"] and row["against_seconds"]]
    if not rows:
        axes.set_axis_off()
        return
    rates = [(row[amount] / row["against_seconds"] / 1e9, row[amount] / row["seconds"] / 1e9) for row in rows]
    low, high = min(map(min, rates)) / 2, max(map(max, rates)) * 2
    for factor in (1, 10, 100, 1000):
        axes.plot([low, high], [low * factor, high * factor], color="0.3" if factor == 1 else "0.85", lw=0.8, zorder=0)
        label = "equal" if factor == 1 else f"{factor}x"
        axes.annotate(label, (low, low * factor), (3, 10), textcoords="offset points", fontsize=8, color="0.4")
    for kind, colour in COLOURS.items():
        if points := [rate for rate, row in zip(rates, rows, strict=True) if kernel_class(row) == kind]:
            label = f"{result['against']['name']} runs a {kind} kernel"
            axes.scatter(*zip(*points, strict=True), s=14, color=colour, alpha=0.7, linewidths=0, label=label)
    threads = f"{result['threads']} thread{'s' * (result['threads'] > 1)}"
    axes.set(xscale="log", yscale="log", xlim=(low, high), ylim=(low, high), aspect="equal")
    axes.set(xlabel=f"{name(result['against'])}, {unit}", ylabel=f"{name(result['backend'])}, {unit}")
    axes.set_title(f"{title} ({result['backend']['isa']}, {threads})", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="each gets a row of panels")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    results = [json.loads(path.read_text()) for path in options.results]
    if options.out.suffix == ".json" or not all(result["against"] for result in results):
        parser.error("expected results that were made with --against, and then a picture's name")
    figure = Figure(figsize=(11.5, 3.9 * len(results) + 0.4), layout="constrained")
    for result, panels in zip(results, figure.subplots(len(results), len(PANELS), squeeze=False), strict=True):
        for axes, title in zip(panels, PANELS, strict=True):
            draw_panel(axes, result, title)
    legend = {dots.get_label(): dots for axes in figure.axes for dots in axes.collections}
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(options.out, dpi=100)


if __name__ == "__main__":
    main()
