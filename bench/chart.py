"""Draws the README's chart, and prints its table, from a file of times like `training.py`'s."""

import argparse
import json
from pathlib import Path

from common import print_header, print_row
from matplotlib import pyplot
from workloads import ENSEMBLES, WORKLOADS

OURS = ("Matchstick", "Layered engine")
PEERS = ("PyTorch", "JAX", "tiny-cuda-nn")
TITLES = {
    **{
        name: f"{'-'.join(map(str, workload.widths))}, batch {workload.batch:,}"
        for name, workload in WORKLOADS.items()
    },
    **{
        name: f"128 networks of {'-'.join(map(str, each.widths))}"
        for name, each in ENSEMBLES.items()
    },
    "photograph": "A photograph with a hash grid, batch 262,144",
    "inference": "Predicting 2²⁰ rows, where we lose",
    "inference, fp16": "The same in fp16, not our default",
}
Times = dict[str, float]


def fastest_peer(times: Times) -> str | None:
    return min((peer for peer in PEERS if peer in times), key=times.__getitem__, default=None)


def print_table(results: dict[str, Times]) -> None:
    print_header("µs a step", *OURS, *PEERS, "Fastest peer / Matchstick")
    for name, times in results.items():
        cells = [f"{times[title]:,.1f}" if title in times else "" for title in (*OURS, *PEERS)]
        peer = fastest_peer(times)
        print_row([name, *cells, f"{times[peer] / times['Matchstick']:.2f}×" if peer else ""])


def draw(results: dict[str, Times], picture: Path) -> None:
    pyplot.rcParams["svg.fonttype"] = "none"
    pyplot.rcParams["svg.hashsalt"] = "matchstick"
    figure, panels = pyplot.subplots(5, 2, figsize=(8.6, 5.6), layout="constrained")
    figure.suptitle(
        "Microseconds a step on an H100: default settings against the fastest peer",
        fontsize=11,
    )
    for (name, title), panel in zip(TITLES.items(), panels.flat, strict=True):
        shown = ["Matchstick", fastest_peer(results[name]) or ""]
        times = [results[name][framework] for framework in shown]
        bars = panel.barh(shown, times, color=["#d9480f", "#868e96"])
        panel.bar_label(bars, fmt="{:,.1f}", padding=3)
        panel.set_title(title, loc="left", fontsize=10)
        panel.set(xlim=(0, 1.25 * max(times)), xticks=[], frame_on=False)
        panel.tick_params(left=False)
        panel.invert_yaxis()
    figure.savefig(picture, metadata={"Date": None})


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("times", type=Path)
    options.add_argument("picture", type=Path)
    arguments = options.parse_args()
    results = json.loads(arguments.times.read_text())
    print_table(results)
    draw(results, arguments.picture)


if __name__ == "__main__":
    main()
