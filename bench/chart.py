"""Draws the README's chart from the times that `training.py --save` wrote."""

import argparse
import json
from pathlib import Path

from matplotlib import pyplot
from workloads import WORKLOADS

COLOURS = {"Matchstick": "#d9480f", "JAX": "#868e96", "PyTorch": "#adb5bd"}
SHOWN = ["tiny", "tabular", "image", "field"]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("times", type=Path)
    options.add_argument("picture", type=Path)
    arguments = options.parse_args()
    results = json.loads(arguments.times.read_text())

    pyplot.rcParams["svg.fonttype"] = "none"
    pyplot.rcParams["svg.hashsalt"] = "matchstick"
    figure, panels = pyplot.subplots(2, 2, figsize=(8, 3.4), layout="constrained")
    figure.suptitle("Microseconds for one training step on an H100 (shorter is better)")
    for name, panel in zip(SHOWN, panels.flat, strict=True):
        workload = WORKLOADS[name]
        times = [results[name][framework] for framework in COLOURS]
        bars = panel.barh(list(COLOURS), times, color=list(COLOURS.values()))
        panel.bar_label(bars, fmt="%.1f", padding=3)
        widths = "-".join(map(str, workload.widths))
        panel.set_title(f"{widths}, batch {workload.batch:,}", loc="left", fontsize=10)
        panel.set(xlim=(0, 1.2 * max(times)), xticks=[], frame_on=False)
        panel.tick_params(left=False)
        panel.invert_yaxis()
    figure.savefig(arguments.picture, metadata={"Date": None})


if __name__ == "__main__":
    main()
